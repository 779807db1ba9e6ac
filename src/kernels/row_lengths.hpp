/// The arguments of the kernel that turns rows of any length into offsets from zero, in which null
/// rows are empty. Its first pass sums groups of rows. A prefix sum then gives each group its
/// offset, and the second pass writes each row's.
#pragma once

#include "kernels/row_source.hpp"

namespace nock::detail {

/// The range of the source from the start of the first row to the end of the last.
struct RowSpan {
  int64_t begin;
  int64_t end;
};

struct RowLengthsArgs {
  /// Each thread handles one group of this many rows.
  static constexpr int64_t group_rows = 64;

  [[nodiscard]] Grid grid() const noexcept {
    return {ceil_div(rows, group_rows * block_threads<RowLengthsArgs>)};
  }

  RowForm form = RowForm::offsets;
  /// Each of `starts` is relative to `source.elements`.
  RowSource source = {};
  int64_t rows = 0;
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
