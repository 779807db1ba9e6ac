#include <limits>
#include <thread>

#include "atomics_probe.hpp"
#include "kernels/host_block.hpp"
#include "support/fixture.hpp"

namespace nock::test {

namespace {

constexpr int64_t thread_count = probe_threads * probe_blocks;

template <class T>
Tally<T> empty_tally() {
  return {.least = std::numeric_limits<T>::max(), .most = std::numeric_limits<T>::min()};
}

Tallies empty_tallies() {
  return {empty_tally<std::int32_t>(), empty_tally<std::uint32_t>(), empty_tally<std::int64_t>(),
          empty_tally<std::uint64_t>()};
}

template <class T>
void expect_all_counted(const Tally<T>& tally) {
  std::vector<T> values;
  std::uint64_t sum = 0;
  for (int64_t number = 1; number <= thread_count; ++number)
    sum += static_cast<std::uint64_t>(values.emplace_back(probe_value<T>(number)));
  EXPECT_EQ(tally.sum, static_cast<T>(sum));
  EXPECT_EQ(tally.least, std::ranges::min(values));
  EXPECT_EQ(tally.most, std::ranges::max(values));
  EXPECT_NE(tally.claimed, 0);
  EXPECT_EQ(tally.winners, 1);
}

void expect_all_counted(const Tallies& tallies) {
  expect_all_counted(tallies.int32);
  expect_all_counted(tallies.uint32);
  expect_all_counted(tallies.int64);
  expect_all_counted(tallies.uint64);
  EXPECT_EQ(tallies.threads, thread_count);
}

TEST(KernelAtomics, NoUpdateIsLostOnTheHost) {
  Tallies tallies = empty_tallies();
  std::vector<std::jthread> blocks;
  blocks.reserve(probe_blocks);
  for (int64_t index = 0; index < int64_t{probe_blocks}; ++index) {
    blocks.emplace_back([&tallies, index] {
      std::uint32_t shared = 0;
      detail::HostBlock<probe_threads> block{index, reinterpret_cast<std::byte*>(&shared), {}};
      run_probe(tallies, block);
    });
  }
  blocks.clear();
  expect_all_counted(tallies);
}

#ifdef NOCK_TEST_CUDA
class KernelAtomicsOnCuda : public OnCuda {};

TEST_F(KernelAtomicsOnCuda, NoUpdateIsLost) {
  std::vector tallies{empty_tallies()};
  DeviceBuffer<Tallies> on_device{1};
  copy(on_device, tallies);
  ASSERT_EQ(launch_probe(on_device.data()), 0);
  copy(tallies, on_device);
  expect_all_counted(tallies[0]);
}
#endif

}  // namespace

}  // namespace nock::test
