/// The body of the kernel that turns rows of any length into offsets.
#pragma once

#include "kernels/block.hpp"
#include "kernels/prefix_sum.hpp"
#include "kernels/row_lengths.hpp"

namespace nock::detail {

namespace row_lengths {

NOCK_HOST_DEVICE void run_group(const RowLengthsArgs& args, int64_t group) {
  const int64_t begin = group * RowLengthsArgs::group_rows;
  const int64_t end = smaller(begin + RowLengthsArgs::group_rows, args.rows);
  int64_t total = args.offsets ? args.groups[group] : 0;
  if (args.offsets && group == 0) args.offsets[0] = 0;
  for (int64_t i = begin; i < end; ++i) {
    const bool is_valid = args.source.is_valid(i);
    // A null row's offsets must be in bounds too, but its view need not be.
    const bool is_read = is_valid || args.form == RowForm::offsets || args.form == RowForm::fixed;
    const RowRange row = is_read ? range_of(args.form, args.source, i) : RowRange{0, 0};
    if (row.length < 0 || row.length > INT64_MAX - total) {
      total = too_large;
      break;
    }
    total += is_valid ? row.length : 0;
    if (args.offsets) {
      args.offsets[i + 1] = total;
      if (args.starts) args.starts[i] = args.source.elements + row.start;
    } else {
      if (i == 0) args.span->begin = row.start;
      if (i + 1 == args.rows) args.span->end = row.start + row.length;
    }
  }
  if (!args.offsets) args.groups[group] = smaller(total, too_large);
}

}  // namespace row_lengths

template <class Block>
NOCK_HOST_DEVICE void run_block(RowLengthsArgs args, Block& block) {
  const auto memory = block.memory();
  const int64_t groups = (args.rows + RowLengthsArgs::group_rows - 1) / RowLengthsArgs::group_rows;
  args.source = args.source.readable(memory);
  args.groups = memory.writable(args.groups, groups);
  args.span = memory.writable(args.span, 1);
  if (args.offsets) args.offsets = memory.writable(args.offsets, args.rows + 1);
  if (args.starts) args.starts = memory.writable(args.starts, args.rows);
  const int64_t first_group = block.index() * block_threads<RowLengthsArgs>;
  block.each_thread([&](unsigned thread) {
    const int64_t group = first_group + thread;
    if (group < groups) row_lengths::run_group(args, group);
  });
}

}  // namespace nock::detail
