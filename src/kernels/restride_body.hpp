/// The body of the restride kernel.
#pragma once

#include "kernels/block.hpp"
#include "kernels/restride.hpp"

namespace nock::detail {

/// Returns the bits of element `index`, counted in row-major order, or 0 past the end.
NOCK_HOST_DEVICE int64_t strided_element(const RestrideArgs& args, const std::byte* source,
                                         int64_t index) {
  if (index >= args.elements) return 0;
  int64_t at = 0;
  for (int i = 0; i + 1 < args.axis_count; ++i) {
    at += (index % args.axes[i].size) * args.axes[i].stride;
    index /= args.axes[i].size;
  }
  at += index * args.axes[args.axis_count - 1].stride;
  return load_integer(source, at, args.width, false);
}

template <class Block>
NOCK_HOST_DEVICE void run_block(const RestrideArgs& args, Block& block) {
  const std::byte* source = block.memory().readable(args.source);
  std::byte* out = block.memory().writable(args.out, args.units);
  const int64_t begin = block.index() * RestrideArgs::units_per_block;
  const int64_t end = smaller(begin + RestrideArgs::units_per_block, args.units);
  block.strided([&](Stride stride) {
    for (int64_t i = begin + stride.first; i < end; i += stride.step) {
      if (args.change == RestrideArgs::Change::pack_bits) {
        int64_t byte = 0;
        for (int k = 0; k < 8; ++k)
          byte |= strided_element(args, source, (8 * i) + k) != 0 ? 1 << k : 0;
        store_integer(out, i, 1, byte);
      } else if (args.change == RestrideArgs::Change::widen_bfloat) {
        store_integer(out, i, 4, strided_element(args, source, i) << 16);
      } else {
        store_integer(out, i, args.width, strided_element(args, source, i));
      }
    }
  });
}

}  // namespace nock::detail
