/// The bodies of the two kernels behind `exclusive_sum`.
#pragma once

#include "kernels/block.hpp"
#include "kernels/prefix_sum.hpp"

namespace nock::detail {

struct SaturatingAdd {
  NOCK_HOST_DEVICE int64_t operator()(int64_t left, int64_t right) const {
    return smaller(left + right, too_large);
  }
};

template <class Block>
NOCK_HOST_DEVICE void run_block(const SumTilesArgs& args, Block& block) {
  const SaturatingAdd add;
  const int64_t* sizes = block.memory().readable(args.sizes, args.count);
  const int64_t begin = block.index() * scan_tile_items;
  const int64_t end = smaller(begin + scan_tile_items, args.count);
  const int64_t sum = block.reduce(
      [&](Stride stride) {
        int64_t own = 0;
        for (int64_t i = begin + stride.first; i < end; i += stride.step) own = add(own, sizes[i]);
        return own;
      },
      add);
  if (block.is_leader()) *block.memory().writable(args.tile_sums + block.index(), 1) = sum;
}

template <class Block>
NOCK_HOST_DEVICE void run_block(const ScanTilesArgs& args, Block& block) {
  const SaturatingAdd add;
  const auto memory = block.memory();
  int64_t* sizes = memory.writable(args.sizes, args.count);
  const auto begin_of = [&](unsigned thread) {
    return smaller((block.index() * scan_tile_items) + (thread * scan_thread_items), args.count);
  };
  const auto sum_own = [&](unsigned thread) {
    int64_t own = 0;
    for (int64_t i = begin_of(thread); i < begin_of(thread + 1); ++i) own = add(own, sizes[i]);
    return own;
  };
  const auto write_own = [&](unsigned thread, int64_t before) {
    for (int64_t i = begin_of(thread); i < begin_of(thread + 1); ++i) {
      const int64_t size = sizes[i];
      sizes[i] = before;
      before = add(before, size);
      if (i + 1 == args.count && args.total) *memory.writable(args.total, 1) = before;
    }
  };
  const int64_t first =
      args.tile_offsets ? *memory.readable(args.tile_offsets + block.index(), 1) : 0;
  block.exclusive_scan(sum_own, first, add, write_own);
}

}  // namespace nock::detail
