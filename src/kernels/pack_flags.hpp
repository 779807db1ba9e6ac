/// Turns a block's flags, one byte for each row, into part of a bitmap.
#pragma once

#include "kernels/block.hpp"
#include "types/hash.hpp"

namespace nock::detail {

/// Packs the `count` flags at the start of shared memory into bits from `first` on, which is a
/// multiple of 8. A flag is one `bit` of its byte. Returns, to the leader, how many are set.
template <class Block>
NOCK_HOST_DEVICE int64_t pack_flags(Block& block, int64_t count, std::byte* bitmap, int64_t first,
                                    unsigned bit = 0) {
  const int64_t bytes = (count + 7) / 8;
  std::byte* out = block.memory().writable(bitmap + (first / 8), bytes);
  block.sync();
  return block.reduce(
      [&](Stride stride) {
        int64_t set = 0;
        for (int64_t i = stride.first; i < bytes; i += stride.step) {
          const std::uint64_t flags =
              (load_bytes(block.shared() + (8 * i), smaller(8, count - (8 * i))) >> bit) &
              0x0101010101010101U;
          // Each product collects the eight flags in its top byte: as bits, and as their sum.
          out[i] = static_cast<std::byte>((flags * 0x0102040810204080U) >> 56U);
          set += static_cast<int64_t>((flags * 0x0101010101010101U) >> 56U);
        }
        return set;
      },
      [](int64_t left, int64_t right) { return left + right; });
}

}  // namespace nock::detail
