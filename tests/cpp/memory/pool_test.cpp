#include "memory/pool.hpp"

#include <random>

#include "device/resolved_device.hpp"
#include "support/fixture.hpp"

namespace nock::test {
namespace {

using namespace detail;

class MemoryPool : public OnDevice {
 protected:
  void TearDown() override {
    set_pool_limits(device, {});
    set_out_of_memory_hook({});
    OnDevice::TearDown();
  }
  Pool& pool() {
    return Pool::of(*ResolvedDevice::of(device).backend, ResolvedDevice::of(device).space);
  }
};

TEST(MemorySizeClasses, WasteAtMostAnEighth) {
  for (int64_t bytes = 512; bytes < gib; bytes += bytes / 7) {
    EXPECT_GE(Pool::size_class(bytes), bytes);
    EXPECT_LE(Pool::size_class(bytes), bytes + (bytes / 8));
  }
}

TEST_P(MemoryPool, ReusesAnIdleBlock) {
  const std::byte* first = pool().allocate(100'000)->data();
  EXPECT_EQ(pool().allocate(99'999)->data(), first);
  EXPECT_EQ(stats().pool_hits, before.pool_hits + 1);
}

TEST_P(MemoryPool, HoldsItsCapAndRecovers) {
  set_pool_limits(device, {.cap = 4 * mib});
  BlockPtr held = pool().allocate(3 * mib);
  EXPECT_THAT([&] { pool().allocate(2 * mib); },
              throws<OutOfMemory>("cannot allocate 2097152 bytes (2.0 MiB)"));
  held.reset();
  held = pool().allocate(2 * mib);
  EXPECT_EQ(stats().reserved_bytes, 2 * mib);
}

TEST_P(MemoryPool, RoundingUpNeverBreaksTheCap) {
  set_pool_limits(device, {.cap = 10'000'000});
  EXPECT_EQ(pool().allocate(9'600'000)->counted_bytes(), 10'000'000);
  EXPECT_THAT([&] { pool().allocate(10'000'001); }, throws<OutOfMemory>("retrying cannot help"));
}

TEST_P(MemoryPool, AsksTheHookBeforeItGivesUp) {
  set_pool_limits(device, {.cap = 4 * mib});
  BlockPtr cache = pool().allocate(3 * mib);
  int64_t asked = 0;
  set_out_of_memory_hook([&](Device /*device*/, int64_t bytes) {
    asked = bytes;
    cache.reset();
  });
  EXPECT_NE(pool().allocate(2 * mib), nullptr);
  EXPECT_EQ(asked, 2 * mib);
}

TEST_P(MemoryPool, RetainsABoundedAmount) {
  set_pool_limits(device, {.retain = 2 * mib});
  for (int64_t i = 1; i <= 8; ++i) pool().allocate(i * mib / 4);
  const BlockPtr small = pool().allocate(1);
  const int64_t bound = (2 * mib) + small->counted_bytes();
  EXPECT_LE(stats().reserved_bytes, 2 * bound);
  // The rest goes once a look at the device finds it idle, which only CUDA can tell at once.
  for (int looks = 0; looks < 1000 && stats().reserved_bytes > bound; ++looks) pool().reclaim();
  EXPECT_LE(stats().reserved_bytes, bound);
}

NOCK_TEST_ON(MemoryPool, every_device);

class MemoryStreamOrder : public MemoryPool {};

TEST_P(MemoryStreamOrder, ABusyBlockIsReusedOnlyOnItsOwnStream) {
  const Stream stream{device};
  const Stream other{device};
  const BoundStream queue{ResolvedDevice::of(device).backend, stream.native()};
  const BoundStream other_queue{queue.backend, other.native()};
  BlockPtr block = pool().allocate(mib);
  const std::byte* address = block->data();
  runtime->stall(stream);
  block->use_until(queue.record());
  block.reset();
  EXPECT_EQ(stats().quarantined_bytes, mib);
  const std::array elsewhere{pool().allocate(mib), pool().allocate(mib, &other_queue)};
  EXPECT_NE(elsewhere[0]->data(), address);
  EXPECT_NE(elsewhere[1]->data(), address);
  EXPECT_EQ(pool().allocate(mib, &queue)->data(), address);
  // Its first work is still pending, so it is no more idle than before.
  EXPECT_NE(pool().allocate(mib)->data(), address);
  runtime->resume(stream);
}

TEST_P(MemoryStreamOrder, ManyBlocksBehindAStalledStreamHoldUpNoOthers) {
  const Stream stalled{device};
  const Stream healthy{device};
  const auto release_after = [&](const Stream& stream, int64_t bytes) {
    pool().allocate(bytes)->use_until(
        RecordedEvent::record(*ResolvedDevice::of(device).backend, stream.native()));
  };
  runtime->stall(stalled);
  for (int i = 0; i < 100; ++i) release_after(stalled, 512);
  release_after(healthy, mib);
  healthy.synchronize();
  pool().allocate(1);
  EXPECT_EQ(stats().quarantined_bytes, 100 * 512);
  runtime->resume(stalled);
}

TEST_P(MemoryStreamOrder, AModerateExcessOfPinnedMemoryIsNotFreedWhileTheDeviceIsBusy) {
  const Stream stream{device};
  Pool& pinned_pool = Pool::of(*ResolvedDevice::of(device).backend, Space::pinned);
  set_pool_limits(pinned(), {.retain = 2 * mib});
  pinned_pool.allocate(1);
  pinned_pool.allocate(3 * mib);
  runtime->stall(stream);
  pinned_pool.allocate(1);
  EXPECT_GT(stats().reserved_bytes, 3 * mib);
  runtime->resume(stream);
  stream.synchronize();
  pinned_pool.allocate(1);
  EXPECT_LT(stats().reserved_bytes, mib);
  set_pool_limits(pinned(), {});
}

TEST_P(MemoryStreamOrder, AnExcessOfDeviceMemoryIsFreedBesideAStalledStream) {
  const Stream stream{device};
  set_pool_limits(device, {.retain = 2 * mib});
  pool().allocate(3 * mib);
  runtime->stall(stream);
  pool().allocate(1);
  EXPECT_LT(stats().reserved_bytes, mib);
  runtime->resume(stream);
}

TEST_P(MemoryStreamOrder, RandomSizesReserveLittleMoreThanTheirPeakOnABusyDevice) {
  const Stream stream{device};
  std::mt19937 random{0};  // NOLINT(*-random-generator-seed, cert-msc*): the test must repeat
  std::array<BlockPtr, 2> held;
  int64_t peak = 0;
  runtime->stall(stream);
  for (std::size_t i = 0; i < 69; ++i) {
    held.at(i % 2).reset();
    held.at(i % 2) = pool().allocate(std::uniform_int_distribution{mib, 64 * mib}(random));
    peak = std::max(peak, stats().live_bytes + stats().quarantined_bytes);
    ASSERT_LE(stats().reserved_bytes, std::max(peak + (peak / 2), 64 * mib)) << i;
  }
  runtime->resume(stream);
}

NOCK_TEST_ON(MemoryStreamOrder, late_work | idle_query);

}  // namespace
}  // namespace nock::test
