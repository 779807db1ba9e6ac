/// Casts a few numbers at a time, for host code and kernels alike.
#pragma once

#include <type_traits>

#include "kernels/thread_items.hpp"
#include "types/encoding.hpp"
#include "types/half.hpp"

#ifdef NOCK_IN_KERNEL
#define NOCK_OUT_OF_LINE __device__ __noinline__ inline
#elif defined(__CUDACC__) || defined(__HIP__)
#define NOCK_OUT_OF_LINE __host__ __device__ inline
#else
#define NOCK_OUT_OF_LINE inline
#endif

namespace nock::detail {

namespace casts {

template <class Number>
NOCK_HOST_DEVICE bool to_integer(Number value, const CastTarget& to, std::uint64_t& out) {
  if constexpr (std::is_integral_v<Number>) {
    out = static_cast<std::uint64_t>(value);
    const auto as_signed = static_cast<int64_t>(out);
    return std::is_signed_v<Number> && as_signed < 0 ? as_signed >= to.least : out <= to.most;
  } else {
    const double real = value;
    const double end = 2 * static_cast<double>((to.most >> 1U) + 1);
    const bool is_in_range = real >= static_cast<double>(to.least) && real < end;
    if (!is_in_range) return false;
    const auto magnitude = static_cast<std::uint64_t>(real < 0 ? -real : real);
    out = real < 0 ? 0 - magnitude : magnitude;
    return static_cast<double>(magnitude) == (real < 0 ? -real : real);
  }
}

template <class Number>
NOCK_HOST_DEVICE float for_16_bits(Number value) {
  if constexpr (std::is_same_v<Number, float>) {
    return value;
  } else {
    return round_to_odd(static_cast<double>(value));
  }
}

/// Implements `cast` for one source type. `read` turns a word into a number of that type.
template <class Read>
NOCK_HOST_DEVICE unsigned from(ThreadItems<std::uint64_t>& words, const CastTarget& to, Read read) {
  unsigned unfit = 0;
  const auto each = [&](auto cast) {
    words.each(
        [&](std::uint64_t& word, unsigned k) { unfit |= cast(read(word), word) ? 0 : 1U << k; });
  };
  const auto each_always_fitting = [&](auto cast) {
    words.each([&](std::uint64_t& word, unsigned /*k*/) { word = cast(read(word)); });
  };
  using Number = decltype(read(0));
  using Word = std::uint64_t;
  if (to.encoding == Encoding::bfloat) {
    each_always_fitting([](Number it) { return to_bfloat(for_16_bits(it)); });
  } else if (to.encoding != Encoding::floating) {
    each([&](Number it, Word& out) { return to_integer(it, to, out); });
  } else if (to.width == 4) {
    each_always_fitting([](Number it) { return same_bits<std::uint32_t>(static_cast<float>(it)); });
  } else if (to.width == 8) {
    each_always_fitting([](Number it) { return same_bits<Word>(static_cast<double>(it)); });
  } else {
    each([](Number it, Word& out) {
      out = to_half(static_cast<float>(std::is_integral_v<Number> ? static_cast<float>(it)
                                                                  : for_16_bits(it)));
      return !std::is_integral_v<Number> || (out & 0x7c00U) != 0x7c00U;
    });
  }
  return unfit;
}

}  // namespace casts

/// Replaces each word, which holds a number in its low `width` bytes, by the target's bits. Returns
/// a bit for each number that the target cannot hold.
NOCK_HOST_DEVICE unsigned cast(ThreadItems<std::uint64_t>& words, Encoding from, unsigned width,
                               const CastTarget& to) {
  using Word = std::uint64_t;
  if (from == Encoding::signed_integer) {
    const Word sign = Word{1} << ((8 * width) - 1);
    return casts::from(words, to,
                       [=](Word it) { return static_cast<int64_t>((it ^ sign) - sign); });
  }
  if (from != Encoding::floating) return casts::from(words, to, [](Word it) { return it; });
  if (width == 8) return casts::from(words, to, [](Word it) { return same_bits<double>(it); });
  if (width == 2) {
    words.each([](Word& it, unsigned /*k*/) {
      it = same_bits<std::uint32_t>(from_half(static_cast<std::uint16_t>(it)));
    });
  }
  return casts::from(words, to,
                     [](Word it) { return same_bits<float>(static_cast<std::uint32_t>(it)); });
}

/// Returns a decimal's unscaled integer as a double. Every product is exact, so a fused
/// multiply-add does not change the result.
NOCK_OUT_OF_LINE double unscaled(const std::byte* values, int64_t index, int width) {
  if (width <= 8) return static_cast<double>(load_integer(values, index, width));
  const int64_t limbs = width / 8;
  const bool is_negative = load<int64_t>(values, ((index + 1) * limbs) - 1) < 0;
  double magnitude = 0;
  double weight = 1;
  bool carries = is_negative;
  for (int64_t i = 0; i < limbs; ++i, weight *= 0x1p64) {
    auto limb = load<std::uint64_t>(values, (index * limbs) + i);
    if (is_negative) limb = ~limb + (carries ? 1 : 0);
    carries = carries && limb == 0;
    magnitude += static_cast<double>(limb) * weight;
  }
  return is_negative ? -magnitude : magnitude;
}

struct CastInteger {
  std::uint64_t bits;
  bool fits;
};

/// Casts a decimal's unscaled integer to an integer type.
NOCK_OUT_OF_LINE CastInteger unscaled_as(CastTarget to, const std::byte* values, int64_t index,
                                         int width) {
  const int64_t limbs = width <= 8 ? 1 : width / 8;
  const int64_t low = load_integer(values, index * limbs, width <= 8 ? width : 8);
  const bool is_negative =
      (limbs == 1 ? low : load<int64_t>(values, ((index + 1) * limbs) - 1)) < 0;
  CastInteger out{};
  out.fits = is_negative ? low < 0 && casts::to_integer(low, to, out.bits)
                         : casts::to_integer(static_cast<std::uint64_t>(low), to, out.bits);
  for (int64_t i = 1; i < limbs; ++i)
    out.fits = out.fits && load<int64_t>(values, (index * limbs) + i) == (is_negative ? -1 : 0);
  return out;
}

}  // namespace nock::detail
