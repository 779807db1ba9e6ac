#include "kernels/permutation.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <numeric>
#include <vector>

namespace nock::detail {
namespace {

std::vector<int64_t> order_of(int64_t size, std::uint64_t key) {
  const Permutation permutation{size, key};
  std::vector<int64_t> order(size);
  for (int64_t i = 0; i < size; ++i) order[i] = permutation(i);
  return order;
}

/// Expects the counts of `cells` equally likely outcomes to pass a chi-squared test, at 4 sigma.
template <class Outcome>
void expect_uniform(const std::map<Outcome, int64_t>& counts, int64_t cells) {
  double total = 0;
  double squares = 0;
  for (const auto& [outcome, count] : counts) {
    total += static_cast<double>(count);
    squares += static_cast<double>(count * count);
  }
  const auto freedom = static_cast<double>(cells - 1);
  EXPECT_NEAR((squares * static_cast<double>(cells) / total) - total, freedom,
              4 * std::sqrt(2 * freedom));
}

TEST(KernelsPermutation, EachNumberComesOnce) {
  for (const int64_t size : {1, 2, 3, 255, 256, 257, 1000, 65'536}) {
    std::vector<int64_t> order = order_of(size, size);
    std::ranges::sort(order);
    std::vector<int64_t> expected(size);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(order, expected) << size;
  }
}

TEST(KernelsPermutation, EveryOrderOfAFewRowsIsEquallyLikely) {
  std::map<std::vector<int64_t>, int64_t> counts;
  for (std::uint64_t key = 0; key < 6000; ++key) ++counts[order_of(5, key)];
  expect_uniform(counts, 120);
}

TEST(KernelsPermutation, ARowTellsNothingOfItsPositionOrOfItsNeighbour) {
  constexpr int64_t size = 100'000;
  constexpr int64_t bins = 32;
  const std::vector<int64_t> order = order_of(size, 1);
  const std::vector<int64_t> next_key = order_of(size, 2);
  std::array<std::map<std::pair<int64_t, int64_t>, int64_t>, 4> counts;
  const auto high = [](int64_t value) { return value * bins / size; };
  for (int64_t i = 1; i < size; ++i) {
    ++counts[0][{high(i), high(order[i])}];
    ++counts[1][{i % bins, order[i] % bins}];
    ++counts[2][{high(order[i - 1]), high(order[i])}];
    ++counts[3][{high(next_key[i]), high(order[i])}];
  }
  for (const auto& each : counts) expect_uniform(each, bins * bins);
}

TEST(KernelsPermutation, AnyPositionOfAHugeOrderCanBeAskedFor) {
  const Permutation order{int64_t{1} << 50, 7};
  EXPECT_LT(order((int64_t{1} << 50) - 1), int64_t{1} << 50);
  EXPECT_GT(order(0), int64_t{1} << 32);
}

}  // namespace
}  // namespace nock::detail
