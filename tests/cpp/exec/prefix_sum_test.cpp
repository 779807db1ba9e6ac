#include "exec/prefix_sum.hpp"

#include <numeric>
#include <random>

#include "support/fixture.hpp"

namespace nock::test {

namespace {

using detail::too_large;

class PrefixSum : public OnDevice {
 protected:
  /// Returns the offsets, and then the total.
  std::vector<int64_t> offsets_of(const std::vector<int64_t>& sizes) {
    const int64_t count = std::ssize(sizes);
    detail::Submission work{
        detail::BoundStream::after(nullptr, *detail::ResolvedDevice::of(device).backend, {})};
    std::byte* on_device = work.stage(std::as_writable_bytes(work.scratch().copy_of(sizes)));
    const auto out = work.scratch().take<int64_t>(count + 1);
    detail::exclusive_sum(work, reinterpret_cast<int64_t*>(on_device), count, &out.back());
    work.copy(std::as_writable_bytes(out).data(), on_device, 8 * count);
    work.await("a prefix sum");
    return {out.begin(), out.end()};
  }
};

TEST_P(PrefixSum, ItAgreesWithTheStandardLibraryAroundEveryTileSize) {
  constexpr int64_t tile = detail::scan_tile_items;
  for (const int64_t count : {int64_t{1}, int64_t{9}, tile - 1, tile, tile + 1, 5 * tile,
                              tile * tile, (tile * tile) + 1}) {
    SCOPED_TRACE(count);
    std::mt19937_64 random{static_cast<std::uint64_t>(count)};
    std::vector<int64_t> sizes(count);
    std::ranges::generate(sizes, [&] { return static_cast<int64_t>(random() >> 30U); });
    std::vector<int64_t> expected(count + 1);
    std::partial_sum(sizes.begin(), sizes.end(), expected.begin() + 1);
    ASSERT_TRUE(offsets_of(sizes) == expected);
  }
}

TEST_P(PrefixSum, ASumThatIsTooLargeStaysSoInsteadOfOverflowing) {
  std::vector<int64_t> sizes(5000, too_large);
  std::fill_n(sizes.begin(), 2000, 1);
  std::vector<int64_t> expected(5001, too_large);
  std::iota(expected.begin(), expected.begin() + 2001, 0);
  EXPECT_EQ(offsets_of(sizes), expected);
}

NOCK_TEST_ON(PrefixSum, own_memory | kernels);

}  // namespace

}  // namespace nock::test
