/// Size limits, and arithmetic on sizes that guards against overflow.
#pragma once

#include <cstdint>

namespace nock::detail {

using std::int64_t;

inline constexpr int64_t kib = 1024;
inline constexpr int64_t mib = 1024 * kib;
inline constexpr int64_t gib = 1024 * mib;

inline constexpr int max_depth = 64;
inline constexpr int64_t max_nodes = 1'000'000;
/// No machine has this many bytes, and a sum of a few such sizes cannot overflow.
inline constexpr int64_t size_limit = int64_t{1} << 60;
/// nock's buffers start on a multiple of this many bytes, and are padded to a multiple with zeros.
inline constexpr int64_t buffer_alignment = 64;

constexpr int64_t ceil_div(int64_t value, int64_t unit) noexcept {
  return (value / unit) + (value % unit != 0 ? 1 : 0);
}
constexpr int64_t round_up(int64_t value, int64_t unit) noexcept {
  return ceil_div(value, unit) * unit;
}

/// Returns `count * width`, capped at `size_limit + 1`. Neither may be negative.
constexpr int64_t saturating_product(int64_t count, int64_t width) noexcept {
  int64_t product = 0;
  const bool overflows = __builtin_mul_overflow(count, width, &product);
  return overflows || product > size_limit ? size_limit + 1 : product;
}

}  // namespace nock::detail
