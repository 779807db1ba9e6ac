/// The arguments of the kernel that finds how long a level's lists are, and whether they lie end
/// to end.
#pragma once

#include "kernels/column_slice.hpp"
#include "kernels/launch.hpp"
#include "kernels/row_source.hpp"

namespace nock::detail {

/// What some rows of lists have in common. A row counts if neither it nor a parent is null.
struct ListExtent {
  static constexpr int64_t none = INT64_MAX;

  /// Returns the extent of no rows.
  NOCK_HOST_DEVICE static ListExtent empty() { return {none, 0, none, none, none, none, none}; }
  NOCK_HOST_DEVICE static ListExtent of_both(const ListExtent& a, const ListExtent& b) {
    return {smaller(a.shortest, b.shortest),
            larger(a.longest, b.longest),
            smaller(a.start, b.start),
            smaller(a.first_row, b.first_row),
            smaller(a.first_unwanted, b.first_unwanted),
            smaller(a.first_outside, b.first_outside),
            smaller(a.first_gap, b.first_gap)};
  }

  /// The least and the greatest length of the rows that count.
  int64_t shortest;
  int64_t longest;
  /// The element at which row 0 starts.
  int64_t start;
  /// The first row that counts, the first of those with a length that is not wanted, and the first
  /// of those that lies outside its buffers.
  int64_t first_row;
  int64_t first_unwanted;
  int64_t first_outside;
  /// The first row, null or not, that does not follow the one before it with the same length.
  int64_t first_gap;
};

struct ListExtentArgs {
  static constexpr int64_t tile_rows = 4096;

  [[nodiscard]] Grid grid() const noexcept { return {ceil_div(rows, tile_rows)}; }

  RowForm form = RowForm::offsets;
  RowSource lists = {};
  int64_t rows = 0;
  const ParentValidity* parents = nullptr;
  unsigned parent_count = 0;
  /// The lengths from `least` to `most` are wanted.
  int64_t least = 0;
  int64_t most = INT64_MAX;
  /// Each block writes the extent of its rows.
  ListExtent* extents = nullptr;
  /// Unless this is null, it receives the number of each row that counts, and `stand_in` for the
  /// others.
  int64_t* picks = nullptr;
  int64_t stand_in = 0;
};

}  // namespace nock::detail
