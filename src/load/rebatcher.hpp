/// The loader's work on the host, which turns a source's chunks into batches.
#pragma once

#include <random>

#include "load/loader_state.hpp"
#include "stream/chunk_source.hpp"

namespace nock::detail {

/// The rows of one batch, or with an `order` of several, still on the host.
struct Window {
  /// The chunks have the type `Columns::encoded`. With an `order` there is only one, whose offsets
  /// may be wider.
  std::vector<DeviceArrayPtr> chunks;
  std::vector<int64_t> order;
  /// Each column's dictionary, or null for a column that is not encoded.
  std::vector<DeviceArrayPtr> dictionaries;
  int64_t rows = 0;
};

/// The rows of one batch, before they are uploaded.
struct HostBatch {
  std::shared_ptr<const Window> window;
  /// The rows to take from the window. If this is empty, the batch is the whole window as it is.
  std::span<const int64_t> rows;
};

/// Selects, encodes, re-batches and shuffles a source's rows.
class Rebatcher {
 public:
  Rebatcher(ChunkSourcePtr source, const LoadOptions& options,
            std::shared_ptr<const Columns> columns, std::uint64_t epoch);

  /// Returns the batches of the next window. There are none at the end, or soon after `stop` is
  /// set. An error is thrown only after the rows before it have been returned.
  std::vector<HostBatch> next(const std::atomic<bool>& stop);

 private:
  [[nodiscard]] bool has_rows(const std::atomic<bool>& stop);
  [[nodiscard]] int64_t window_rows() const;
  DeviceArrayPtr take(int64_t rows);
  void pad(Window& window) const;
  void shuffle(Window& window);

  ChunkSourcePtr source_;
  LoadOptions options_;
  std::shared_ptr<const Columns> columns_;
  std::vector<Vocabulary::LatestCodes> latest_codes_;
  std::mt19937_64 random_;
  /// The chunk that is being split, with only the chosen columns, and how many of its rows are
  /// used.
  Array chunk_;
  int64_t used_ = 0;
  /// The first batch's rows, for padding the last.
  std::vector<DeviceArrayPtr> padding_;
  int64_t padding_rows_ = 0;
  std::exception_ptr error_;
};

}  // namespace nock::detail
