/// The body of the kernel that finds how long a level's lists are.
#pragma once

#include "kernels/block.hpp"
#include "kernels/column_reader.hpp"
#include "kernels/list_extent.hpp"

namespace nock::detail {

NOCK_HOST_DEVICE ListExtent extent_of_row(const ListExtentArgs& args, const RowSource& lists,
                                          int64_t row, bool counts) {
  ListExtent own = ListExtent::empty();
  const RowRange range = range_of(args.form, lists, row);
  if (row == 0) own.start = range.start;
  const RowRange before = row == 0 ? range : range_of(args.form, lists, row - 1);
  if (range.length < 0 || range.length != before.length ||
      (row > 0 && range.start != before.start + before.length))
    own.first_gap = row;
  if (!counts) return own;
  own.first_row = row;
  own.shortest = own.longest = range.length;
  if (range.length < 0) own.first_outside = row;
  if (range.length < args.least || range.length > args.most) own.first_unwanted = row;
  return own;
}

template <class Block>
NOCK_HOST_DEVICE void run_block(const ListExtentArgs& args, Block& block) {
  const auto memory = block.memory();
  const RowSource lists = args.lists.readable(memory);
  int64_t* picks = args.picks ? memory.writable(args.picks, args.rows) : nullptr;
  const int64_t begin = block.index() * ListExtentArgs::tile_rows;
  const int64_t end = smaller(begin + ListExtentArgs::tile_rows, args.rows);
  const ListExtent extent = block.reduce(
      [&](Stride stride) {
        ListExtent own = ListExtent::empty();
        for (int64_t row = begin + stride.first; row < end; row += stride.step) {
          const bool counts = lists.is_valid(row) &&
                              (args.parent_count == 0 ||
                               has_valid_parents(args.parents, args.parent_count, row, memory));
          if (picks) picks[row] = counts ? row : args.stand_in;
          own = ListExtent::of_both(own, extent_of_row(args, lists, row, counts));
        }
        return own;
      },
      [](const ListExtent& a, const ListExtent& b) { return ListExtent::of_both(a, b); });
  if (block.is_leader()) *memory.writable(args.extents + block.index(), 1) = extent;
}

}  // namespace nock::detail
