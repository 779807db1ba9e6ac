#pragma once

#include <random>

#include "load/loader_state.hpp"
#include "stream/chunk_source.hpp"

namespace nock::detail {

/// The rows of one batch, or with an `order` of several, still on the host.
struct Window {
  /// Of the plain type. With an order there is one, whose offsets may be wider.
  std::vector<DeviceArrayPtr> chunks;
  std::vector<int64_t> order;
  /// For each column that is encoded.
  std::vector<DeviceArrayPtr> dictionaries;
  int64_t rows = 0;
};

/// One batch to be.
struct HostBatch {
  std::shared_ptr<const Window> window;
  /// Empty for all of the window as it is.
  std::span<const int64_t> rows;
};

/// Selects, encodes, re-batches and shuffles a source's rows.
class Rebatcher {
 public:
  Rebatcher(ChunkSourcePtr source, const LoadOptions& options,
            std::shared_ptr<const Columns> columns, std::uint64_t epoch);

  /// The batches of the next window; none at the end, or soon after `stop` is set. An error comes
  /// after the rows before it.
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
  /// The chunk that is being cut, with only the chosen columns, and how much of it has gone.
  Array chunk_;
  int64_t used_ = 0;
  /// The first batch's rows, for padding the last.
  std::vector<DeviceArrayPtr> padding_;
  int64_t padding_rows_ = 0;
  std::exception_ptr error_;
};

}  // namespace nock::detail
