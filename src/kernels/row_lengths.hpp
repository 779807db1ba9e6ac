/// The arguments of the kernel that turns rows of any length into offsets from zero, in which null
/// rows are empty. Its first pass sums groups of rows. A prefix sum then gives each group its
/// offset, and the second pass writes each row's.
#pragma once

#include "kernels/launch.hpp"

namespace nock::detail {

/// The range of the source from the start of the first row to the end of the last.
struct RowSpan {
  int64_t begin;
  int64_t end;
};

struct RowLengthsArgs {
  enum class Form : std::uint8_t { offsets, list_views, views, fixed };
  /// Each thread handles one group of this many rows.
  static constexpr int64_t group_rows = 64;

  [[nodiscard]] Grid grid() const noexcept {
    return {ceil_div(rows, group_rows * block_threads<RowLengthsArgs>)};
  }

  Form form = Form::offsets;
  /// The width of an offset, or of a fixed-size row.
  int width = 0;
  const std::byte* validity = nullptr;
  const std::byte* values = nullptr;
  /// Holds a list view's sizes, or a view's `DataBuffer`s.
  const std::byte* second = nullptr;
  int64_t first = 0;
  int64_t rows = 0;
  /// The number of elements in the source, or for views the number of data buffers.
  int64_t limit = 0;
  /// Each of `starts` is relative to this base: the address of the bytes or of the views, or else
  /// 0.
  int64_t base = 0;
  /// The first pass writes each group's length, or `too_large` if one of its rows is out of bounds.
  /// The second pass reads each group's offset.
  int64_t* groups = nullptr;
  /// The first pass writes the span.
  RowSpan* span = nullptr;
  /// `offsets` and `starts` are null in the first pass. `starts` may be null in the second too.
  int64_t* offsets = nullptr;
  int64_t* starts = nullptr;
};

}  // namespace nock::detail
