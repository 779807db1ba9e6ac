/// The body of the kernel that turns rows of any length into offsets.
#pragma once

#include "kernels/block.hpp"
#include "kernels/check.hpp"
#include "kernels/prefix_sum.hpp"
#include "kernels/row_lengths.hpp"

namespace nock::detail {

namespace row_lengths {

struct Row {
  int64_t start = 0;
  /// The length is negative if the row is out of bounds.
  int64_t length = -1;
};

NOCK_HOST_DEVICE Row view_row(const RowLengthsArgs& args, int64_t row) {
  const auto view = load<View>(args.values, row);
  if (view.length <= View::max_inline) return {(16 * row) + View::inline_at, view.length};
  if (view.buffer < 0 || view.buffer >= args.limit || view.offset < 0) return {};
  const auto buffer = load<DataBuffer>(args.second, view.buffer);
  if (int64_t{view.offset} + view.length > buffer.size) return {};
  return {reinterpret_cast<std::intptr_t>(buffer.data) + view.offset - args.base, view.length};
}

NOCK_HOST_DEVICE Row row_at(const RowLengthsArgs& args, int64_t row) {
  using enum RowLengthsArgs::Form;
  if (args.form == fixed) return {row * args.width, args.width};
  if (args.form == views) return view_row(args, row);
  const int64_t start = load_integer(args.values, row, args.width);
  if (start < 0) return {};
  const int64_t length = args.form == offsets
                             ? larger(0, load_integer(args.values, row + 1, args.width)) - start
                             : load_integer(args.second, row, args.width);
  return length > args.limit - start ? Row{} : Row{start, length};
}

NOCK_HOST_DEVICE void run_group(const RowLengthsArgs& args, int64_t group) {
  using enum RowLengthsArgs::Form;
  const int64_t begin = group * RowLengthsArgs::group_rows;
  const int64_t end = smaller(begin + RowLengthsArgs::group_rows, args.rows);
  int64_t total = args.offsets ? args.groups[group] : 0;
  if (args.offsets && group == 0) args.offsets[0] = 0;
  for (int64_t i = begin; i < end; ++i) {
    const bool is_valid = !args.validity || load_bit(args.validity, args.first + i);
    // A null row's offsets must be in bounds too, but its view need not be.
    const bool is_read = is_valid || args.form == offsets || args.form == fixed;
    const Row row = is_read ? row_at(args, args.first + i) : Row{0, 0};
    if (row.length < 0 || row.length > INT64_MAX - total) {
      total = too_large;
      break;
    }
    total += is_valid ? row.length : 0;
    if (args.offsets) {
      args.offsets[i + 1] = total;
      if (args.starts) args.starts[i] = args.base + row.start;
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
  args.validity = memory.readable(args.validity);
  args.values = memory.readable(args.values);
  args.second = memory.readable(args.second);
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
