/// The body of the kernel that gives a validity bitmap the nulls of another.
#pragma once

#include "kernels/and_bits.hpp"
#include "kernels/block.hpp"

namespace nock::detail {

/// Returns a run of 1 to 8 bits that starts at bit `first`. It reads only the bytes that hold them.
NOCK_HOST_DEVICE unsigned load_bit_run(const std::byte* bitmap, int64_t first, int64_t count) {
  const auto low = static_cast<unsigned>(bitmap[first / 8]);
  const auto high = static_cast<unsigned>(bitmap[(first + count - 1) / 8]);
  return ((low | (high << 8U)) >> (first % 8)) & ((1U << count) - 1);
}

template <class Block>
NOCK_HOST_DEVICE void run_block(const AndBitsArgs& args, Block& block) {
  const auto memory = block.memory();
  const int64_t end = args.begin + args.rows;
  const int64_t bytes = (end + 7) / 8;
  const std::byte* own = args.own ? memory.readable(args.own, bytes) : nullptr;
  const std::byte* other = memory.readable(args.other, (args.other_begin + args.rows + 7) / 8);
  std::byte* out = args.out ? memory.writable(args.out, bytes) : nullptr;
  const int64_t first_byte = block.index() * AndBitsArgs::tile_bytes;
  const int64_t end_byte = smaller(first_byte + AndBitsArgs::tile_bytes, bytes);
  const unsigned cleared = block.reduce(
      [&](Stride stride) {
        unsigned lost = 0;
        for (int64_t i = first_byte + stride.first; i < end_byte; i += stride.step) {
          const int64_t first = larger(8 * i, args.begin);
          const int64_t count = smaller((8 * i) + 8, end) - first;
          unsigned both = 0;
          if (count > 0) {
            const unsigned valid = own ? load_bit_run(own, first, count) : (1U << count) - 1;
            both = valid & load_bit_run(other, first - args.begin + args.other_begin, count);
            lost |= valid ^ both;
          }
          if (out) out[i] = static_cast<std::byte>(both << (first % 8));
        }
        return lost;
      },
      [](unsigned left, unsigned right) { return left | right; });
  if (args.has_cleared && block.is_leader())
    *memory.writable(args.has_cleared + block.index(), 1) = cleared != 0;
}

}  // namespace nock::detail
