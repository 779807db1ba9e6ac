/// Hash functions for host code and kernels alike.
#pragma once

#include "types/element.hpp"

namespace nock::detail {

/// Spreads each bit of `value` over the whole result. This is one step of SplitMix64.
NOCK_HOST_DEVICE std::uint64_t mix_bits(std::uint64_t value) {
  value += 0x9e3779b97f4a7c15U;
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31U);
}

/// Returns up to eight bytes as a little-endian number.
NOCK_HOST_DEVICE std::uint64_t load_bytes(const std::byte* bytes, int64_t count) {
  if (count == 8) return load<std::uint64_t>(bytes, 0);
  std::uint64_t word = 0;
  while (count-- > 0) word = (word << 8U) | load<std::uint8_t>(bytes, count);
  return word;
}

/// MurmurHash3, in its x86 32-bit form. Users store its results, so it must never change.
class Murmur3 {
 public:
  NOCK_HOST_DEVICE static std::uint32_t of(const std::byte* bytes, int64_t length,
                                           std::uint32_t seed) {
    Murmur3 hash{seed};
    for (int64_t i = 0; i < length / 4; ++i) hash.add(load<std::uint32_t>(bytes, i));
    const auto tail = static_cast<std::uint32_t>(load_bytes(bytes + (length / 4 * 4), length % 4));
    return hash.finish(tail, length);
  }

  /// Hashes the eight bytes of `word`, least significant first.
  NOCK_HOST_DEVICE static std::uint32_t of(std::uint64_t word, std::uint32_t seed) {
    Murmur3 hash{seed};
    hash.add(static_cast<std::uint32_t>(word));
    hash.add(static_cast<std::uint32_t>(word >> 32U));
    return hash.finish(0, 8);
  }

 private:
  NOCK_HOST_DEVICE explicit Murmur3(std::uint32_t seed) : state_(seed) {}

  NOCK_HOST_DEVICE static std::uint32_t rotated(std::uint32_t value, unsigned bits) {
    return (value << bits) | (value >> (32 - bits));
  }
  NOCK_HOST_DEVICE static std::uint32_t scrambled(std::uint32_t block) {
    return rotated(block * 0xcc9e2d51U, 15) * 0x1b873593U;
  }

  NOCK_HOST_DEVICE void add(std::uint32_t block) {
    state_ = (rotated(state_ ^ scrambled(block), 13) * 5) + 0xe6546b64U;
  }
  [[nodiscard]] NOCK_HOST_DEVICE std::uint32_t finish(std::uint32_t tail, int64_t length) const {
    std::uint32_t hash = state_ ^ scrambled(tail) ^ static_cast<std::uint32_t>(length);
    hash = (hash ^ (hash >> 16U)) * 0x85ebca6bU;
    hash = (hash ^ (hash >> 13U)) * 0xc2b2ae35U;
    return hash ^ (hash >> 16U);
  }

  std::uint32_t state_;
};

}  // namespace nock::detail
