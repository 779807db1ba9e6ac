/// The loader's first stage, which cuts a source's chunks into windows. It copies no values.
#pragma once

#include <algorithm>

#include "load/recoder.hpp"
#include "stream/chunk_source.hpp"

namespace nock::detail {

/// The rows that are shuffled together. Without a shuffle or a cache, they are one batch.
struct Window {
  /// The chunks have the type `Columns::window_type`, and lie where the source had them.
  std::vector<DeviceArrayPtr> chunks;
  int64_t rows = 0;
  /// An estimate of the bytes in a row, which is 0 without a shuffle or a cache.
  int64_t row_bytes = 0;
  /// For each coded node, how many parts of its dictionary the rows need.
  std::vector<std::size_t> dictionary_parts;
  /// True if the window is one of the source's chunks, whole, without offsets, and with known
  /// null counts.
  bool is_exact = false;

  /// The chunks joined on the loader's device, if they have been uploaded.
  DeviceArrayPtr uploaded;
  /// What the upload did, or why there was none.
  Receipt receipt;

  [[nodiscard]] bool is_on(const ResolvedDevice& location) const noexcept {
    return std::ranges::all_of(chunks, [&](const auto& it) { return it->location == location; });
  }
};

/// A default window has about this many bytes.
inline constexpr int64_t default_window_bytes = 256 * mib;

class Rebatcher {
 public:
  Rebatcher(ChunkSourcePtr source, LoadOptions options, std::shared_ptr<const Columns> columns,
            bool always_copy)
      : source_(std::move(source)),
        options_(std::move(options)),
        columns_(std::move(columns)),
        recoder_(columns_),
        always_copy_(always_copy) {}

  /// Returns the next window. There is none at the end, or soon after `stop` is set. An error is
  /// thrown only after the rows before it have been returned.
  std::optional<Window> next(const std::atomic<bool>& stop);

 private:
  [[nodiscard]] bool has_rows(const std::atomic<bool>& stop);
  void choose_type(const FieldPtr& given);
  [[nodiscard]] DeviceArray part(int64_t rows) const;
  [[nodiscard]] int64_t window_rows();
  void add_rows(Window& window, int64_t rows);
  void pad(Window& window) const;

  ChunkSourcePtr source_;
  LoadOptions options_;
  std::shared_ptr<const Columns> columns_;
  Recoder recoder_;
  bool always_copy_;
  /// The type that the latest chunk came with.
  FieldPtr given_type_;
  /// The chunk that is being cut, with only the chosen columns, and how many of its rows are used.
  DeviceArray chunk_;
  int64_t used_ = 0;
  int64_t row_bytes_ = 0;
  /// The first batch's rows, for padding the last.
  std::vector<DeviceArrayPtr> padding_;
  int64_t padding_rows_ = 0;
  std::exception_ptr error_;
};

}  // namespace nock::detail
