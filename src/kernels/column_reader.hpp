/// Loads and casts one thread's numbers from a column, for the kernels that make tensors.
#pragma once

#include "kernels/cast.hpp"
#include "kernels/column_slice.hpp"

namespace nock::detail {

/// Calls `action` with a zero of the unsigned type that is `width` bytes wide.
template <class Action>
NOCK_HOST_DEVICE void with_type(unsigned width, Action action) {
  switch (width) {
    case 1: return action(std::uint8_t{});
    case 2: return action(std::uint16_t{});
    case 4: return action(std::uint32_t{});
    default: return action(std::uint64_t{});
  }
}

template <class Addresses>
NOCK_OUT_OF_LINE bool has_valid_parents(const ParentValidity* parents, unsigned count,
                                        int64_t element, Addresses memory) {
  parents = memory.readable(parents, count);
  for (unsigned i = 0; i < count; ++i) {
    if (!load_bit(memory.readable(parents[i].bits),
                  (element + parents[i].origin) / parents[i].span))
      return false;
  }
  return true;
}

/// An element's index relative to an origin.
template <bool IsPlain>
using ElementIndex = std::conditional_t<IsPlain, unsigned, int64_t>;

/// Each function works on the elements at `origin` plus each item of `at`, and bit `k` of a mask
/// is for item `k`. The slice's buffers must be readable. A plain reader takes no decimals and no
/// parent validity, and so makes no calls.
template <bool IsPlain>
struct ColumnReader {
  using Index = ElementIndex<IsPlain>;
  using Words = ThreadItems<std::uint64_t>;

  NOCK_HOST_DEVICE static unsigned load_bits(const std::byte* bitmap, int64_t origin,
                                             ThreadItems<Index>& at) {
    const std::byte* bytes = bitmap + (origin >> 3);
    const auto skipped = static_cast<unsigned>(origin & 7);
    unsigned bits = 0;
    at.each([&](Index i, unsigned k) {
      bits |= ((static_cast<unsigned>(bytes[(i + skipped) >> 3]) >> ((i + skipped) & 7)) & 1U) << k;
    });
    return bits;
  }

  /// No load depends on a branch of its own, so that all of them are in flight together. Decimals
  /// may be too wide for a word, so `cast_words` loads those.
  NOCK_HOST_DEVICE static void load_words(const ColumnSlice& slice, int64_t origin,
                                          ThreadItems<Index>& at, Words& words) {
    if (slice.encoding == Encoding::none) return;
    if (slice.encoding == Encoding::bit) {
      const unsigned bits = load_bits(slice.values, origin, at);
      return words.each([&](std::uint64_t& word, unsigned k) { word = (bits >> k) & 1U; });
    }
    if (!IsPlain && slice.encoding == Encoding::decimal) return;
    with_type(slice.width, [&](auto zero) {
      const auto* values = reinterpret_cast<const decltype(zero)*>(slice.values) + origin;
      at.each([&](Index i, unsigned k) { words.values[k] = values[i]; });
    });
  }

  /// Returns the mask of elements that are null, or lie in a null list.
  template <class Addresses>
  NOCK_HOST_DEVICE static unsigned load_nulls(const ColumnSlice& slice, int64_t origin,
                                              ThreadItems<Index>& at, const ParentValidity* parents,
                                              Addresses memory) {
    if (slice.encoding == Encoding::none) return 0xffU;
    unsigned nulls = slice.validity ? load_bits(slice.validity, origin, at) ^ 0xffU : 0;
    if (!IsPlain && slice.parents > 0) {
      at.each([&](Index i, unsigned k) {
        nulls |= has_valid_parents(parents + slice.first_parent, slice.parents, origin + i, memory)
                     ? 0
                     : 1U << k;
      });
    }
    return nulls;
  }

  /// Returns the mask of words that are NaN. They must not have been cast yet.
  NOCK_HOST_DEVICE static unsigned find_nans(const ColumnSlice& slice, Words& words) {
    if (slice.encoding != Encoding::floating) return 0;
    const std::uint64_t magnitude = (std::uint64_t{1} << ((8U * slice.width) - 1)) - 1;
    const unsigned fraction_bits = slice.width == 2 ? 10 : slice.width == 4 ? 23 : 52;
    const std::uint64_t infinity = magnitude >> fraction_bits << fraction_bits;
    unsigned nans = 0;
    words.each([&](std::uint64_t word, unsigned k) {
      nans |= (word & magnitude) > infinity ? 1U << k : 0;
    });
    return nans;
  }

  /// Replaces each word by the target's bits, and returns the mask of those that it cannot hold.
  NOCK_HOST_DEVICE static unsigned cast_words(const ColumnSlice& slice, int64_t origin,
                                              ThreadItems<Index>& at, Words& words,
                                              const CastTarget& to) {
    const bool is_decimal = !IsPlain && slice.encoding == Encoding::decimal;
    if (is_decimal && to.encoding != Encoding::floating && to.encoding != Encoding::bfloat) {
      unsigned unfit = 0;
      at.each([&](Index i, unsigned k) {
        const CastInteger whole = unscaled_as(to, slice.values, origin + i, slice.width);
        words.values[k] = whole.bits;
        unfit |= whole.fits ? 0 : 1U << k;
      });
      return unfit;
    }
    if (is_decimal) {
      at.each([&](Index i, unsigned k) {
        const double whole = unscaled(slice.values, origin + i, slice.width);
        words.values[k] =
            same_bits<std::uint64_t>(slice.scale < 0 ? whole * -slice.scale : whole / slice.scale);
      });
    }
    return cast(words, is_decimal ? Encoding::floating : slice.encoding,
                is_decimal ? 8 : slice.width, to);
  }
};

}  // namespace nock::detail
