/// A random order of rows that needs no table: any position's row can be computed alone.
#pragma once

#include <bit>

#include "types/hash.hpp"

namespace nock::detail {

/// A permutation of the numbers below `size`. It is a Feistel network over the next power of two,
/// which is applied again for as long as its result is too large.
class Permutation {
 public:
  /// Leaves every number in its place.
  explicit Permutation(int64_t size = 0) noexcept : size_(size) {}
  Permutation(int64_t size, std::uint64_t key) noexcept : size_(size), key_(mix_bits(key)) {
    // A network over fewer bits would favour some orders.
    const auto bits =
        static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(size) | 255U));
    low_bits_ = bits / 2;
    high_bits_ = bits - low_bits_;
  }

  [[nodiscard]] NOCK_HOST_DEVICE int64_t size() const { return size_; }

  NOCK_HOST_DEVICE int64_t operator()(int64_t position) const {
    if (low_bits_ == 0) return position;
    const auto end = static_cast<std::uint64_t>(size_);
    auto value = static_cast<std::uint64_t>(position);
    do {
      value = scrambled(value);
    } while (value >= end);
    return static_cast<int64_t>(value);
  }

 private:
  static constexpr unsigned rounds = 8;

  [[nodiscard]] NOCK_HOST_DEVICE std::uint64_t scrambled(std::uint64_t value) const {
    std::uint64_t high = value >> low_bits_;
    std::uint64_t low = value - (high << low_bits_);
    const auto noise = [&](std::uint64_t half, unsigned round, unsigned bits) {
      return mix_bits(key_ + (half * rounds) + round) >> (64 - bits);
    };
    for (unsigned round = 0; round < rounds; round += 2) {
      high ^= noise(low, round, high_bits_);
      low ^= noise(high, round + 1, low_bits_);
    }
    return (high << low_bits_) | low;
  }

  int64_t size_;
  std::uint64_t key_ = 0;
  unsigned low_bits_ = 0;
  unsigned high_bits_ = 0;
};

}  // namespace nock::detail
