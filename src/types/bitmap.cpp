#include "types/bitmap.hpp"

#include <bit>

namespace nock::detail {
namespace {

// Every x86-64 machine that can hold a supported GPU has POPCNT, but the baseline ABI lacks it.
#ifdef __x86_64__
[[gnu::target("popcnt")]]
#endif
int64_t count_in_words(const std::byte* bytes, int64_t words) noexcept {
  int64_t total = 0;
  for (int64_t i = 0; i < words; ++i) total += std::popcount(load<std::uint64_t>(bytes, i));
  return total;
}

}  // namespace

int64_t count_set_bits(const std::byte* bitmap, int64_t first, int64_t count) noexcept {
  const int64_t end = first + count;
  int64_t total = 0;
  for (; first < end && first % 8 != 0; ++first) total += load_bit(bitmap, first) ? 1 : 0;
  const int64_t words = (end - first) / 64;
  total += count_in_words(bitmap + (first / 8), words);
  for (first += words * 64; first < end; ++first) total += load_bit(bitmap, first) ? 1 : 0;
  return total;
}

}  // namespace nock::detail
