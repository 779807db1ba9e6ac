/// Converts 16-bit floats (float16 and bfloat16), for host code and kernels alike.
#pragma once

#include "types/element.hpp"

namespace nock::detail {

template <class To, class From>
NOCK_HOST_DEVICE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to{};
  std::memcpy(&to, &from, sizeof to);
  return to;
}

NOCK_HOST_DEVICE float from_half(std::uint16_t half) {
  const std::uint32_t sign = (half & 0x8000U) << 16U;
  const std::uint32_t rest = (half & 0x7fffU) << 13U;
  if ((half & 0x7c00U) == 0x7c00U) return same_bits<float>(sign | 0x7f800000U | rest);
  // The product moves the exponent to a float's bias, and normalises a subnormal.
  return same_bits<float>(sign | rest) * 0x1p112F;
}

/// Drops the low `bits`, rounding to the nearest and ties to even.
NOCK_HOST_DEVICE std::uint32_t round_off(std::uint32_t value, unsigned bits) {
  return (value + (1U << (bits - 1)) - 1 + ((value >> bits) & 1U)) >> bits;
}

NOCK_HOST_DEVICE std::uint32_t to_half(float value) {
  const std::uint32_t sign = (same_bits<std::uint32_t>(value) >> 16U) & 0x8000U;
  const std::uint32_t rest = same_bits<std::uint32_t>(value) & 0x7fffffffU;
  if (rest > 0x7f800000U) return sign | 0x7e00U;
  if (rest >= same_bits<std::uint32_t>(65536.0F)) return sign | 0x7c00U;
  if (rest >= same_bits<std::uint32_t>(0x1p-14F)) return sign | round_off(rest - (112U << 23U), 13);
  // Adding 0.5 rounds the value: the last place of a float near 0.5 is that of a float16 subnormal.
  return sign | (same_bits<std::uint32_t>(same_bits<float>(rest) + 0.5F) & 0x7ffU);
}

NOCK_HOST_DEVICE std::uint32_t to_bfloat(float value) {
  const auto bits = same_bits<std::uint32_t>(value);
  return (bits & 0x7fffffffU) > 0x7f800000U ? (bits >> 16U) | 0x40U : round_off(bits, 16);
}

/// Returns a float that rounds to 16 bits as `value` itself would. An inexact result has its last
/// bit set (round to odd), which avoids double rounding.
NOCK_HOST_DEVICE float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const auto bits = same_bits<std::uint32_t>(nearest);
  const bool is_rounded = nearest < value || nearest > value;
  if (!is_rounded) return nearest;
  const bool went_outwards = (nearest > value) == (value > 0);
  return same_bits<float>((went_outwards ? bits - 1 : bits) | 1U);
}

}  // namespace nock::detail
