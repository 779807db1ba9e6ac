/// These tests say what every backend must do.
#include <algorithm>
#include <numeric>

#include "device/resolved_device.hpp"
#include "kernels/copy.hpp"
#include "memory/pool.hpp"
#include "support/fixture.hpp"

namespace nock::test {
namespace {

using namespace detail;

class DeviceContract : public OnDevice {
 protected:
  Backend& backend() { return *ResolvedDevice::of(device).backend; }
  BlockPtr own(int64_t bytes) {
    return Pool::of(backend(), ResolvedDevice::of(device).space).allocate(bytes);
  }
  BlockPtr host(int64_t bytes) {
    return Pool::of(backend(), runtime ? Space::pinned : Space::pageable).allocate(bytes);
  }
};

TEST_P(DeviceContract, ItsNameNamesIt) { EXPECT_EQ(Device::named(device.name()), device); }

TEST_P(DeviceContract, AllocationsAreAlignedAndCanBeLocated) {
  for (const int64_t bytes : {1, 1000, 3 << 20}) {
    const BlockPtr block = own(bytes);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block->data()) % 64, 0);
    const PointerAttributes found = backend().locate(block->data() + bytes - 1);
    EXPECT_EQ(found.space, ResolvedDevice::of(device).space);
    if (!runtime) continue;
    EXPECT_EQ(found.begin, block->data());
    EXPECT_GE(found.end - found.begin, bytes);
  }
  EXPECT_EQ(backend().locate(this).space, Space::pageable);
}

TEST_P(DeviceContract, CopiesOnOneStreamRunInOrder) {
  constexpr int64_t size = 100'000;
  const std::array blocks{host(size), own(size), own(size), host(size)};
  auto* in = reinterpret_cast<std::uint8_t*>(blocks[0]->data());
  std::iota(in, in + size, 1);
  const Stream stream{device};
  for (std::size_t i = 0; i < 3; ++i) {
    backend().copy(blocks.at(i + 1)->data(), blocks.at(i)->data(), size, stream.native());
  }
  stream.synchronize();
  EXPECT_EQ(std::memcmp(in, blocks[3]->data(), size), 0);
}

TEST_P(DeviceContract, PiecesCopyBetweenAnyTwoAlignments) {
  if (!backend().kernels()) GTEST_SKIP() << "it has no kernels";
  const BlockPtr in = host(4096);
  const BlockPtr out = host(400 * 1024);
  const BlockPtr table = host(400 * sizeof(CopyOp));
  std::iota(reinterpret_cast<std::uint8_t*>(in->data()),
            reinterpret_cast<std::uint8_t*>(in->data()) + 4096, 1);
  std::memset(out->data(), 0, 400 * 1024);
  std::vector<std::byte> expected(400 * 1024);
  auto* ops = reinterpret_cast<CopyOp*>(table->data());
  for (int64_t i = 0; i < 400; ++i) {
    ops[i] = {
        .source = in->data() + (i % 20), .at = (i * 1024) + (i / 20), .size = 1 + (i * 7 % 900)};
    std::copy_n(ops[i].source, ops[i].size, &expected[ops[i].at]);
  }
  const Stream stream{device};
  backend().kernels()->launch(KernelLaunch{CopyArgs{ops, 400, out->data()}}, stream.native());
  stream.synchronize();
  EXPECT_EQ(std::memcmp(out->data(), expected.data(), expected.size()), 0);
}

TEST_P(DeviceContract, EventsOfAnIdleDeviceComplete) {
  const Event event = Stream{device}.record();
  event.synchronize(5s);
  EXPECT_TRUE(event.done());
  EXPECT_NO_THROW(synchronize(RecordedEvent::record_all(backend()), "all", 5s));
}

TEST_P(DeviceContract, AnImpossibleAllocationNamesItsSizeAndHarmsNothing) {
  EXPECT_THAT([&] { own(int64_t{1} << 50); },
              throws<OutOfMemory>("1125899906842624 bytes (1.0 PiB)"));
  EXPECT_EQ(consume(column_of(counting(2)).to(device)), (Rows{"0", "1"}));
}

NOCK_TEST_ON(DeviceContract, every_device);

/// A backend with real streams must pass these tests too.
class DeviceStreams : public DeviceContract {};

TEST_P(DeviceStreams, TheDriversOwnRefusalToAllocateIsNoException) {
  skip_under_sanitizer();
  EXPECT_EQ(backend().allocate(Space::device, int64_t{1} << 42), nullptr);
}

TEST_P(DeviceStreams, AWaitHoldsTheStreamAndNotTheHost) {
  const Stream producer{device};
  const Stream consumer{device};
  const Stream bystander{device};
  runtime->stall(producer);
  consumer.wait(producer.record());
  const Event after = consumer.record();
  bystander.synchronize(2s);
  EXPECT_THROW(after.synchronize(20ms), Timeout);
  runtime->resume(producer);
  after.synchronize();
  EXPECT_EQ(stats().timeouts, before.timeouts + 1);
}

TEST_P(DeviceStreams, AFenceBehindAllWorkCoversAnyStream) {
  const Stream stream{device};
  runtime->stall(stream);
  const EventPtr event = RecordedEvent::record_all(backend());
  EXPECT_THROW(synchronize(event, "all", 20ms), Timeout);
  runtime->resume(stream);
  EXPECT_NO_THROW(synchronize(event, "all"));
}

TEST_P(DeviceStreams, AFenceBehindAllWorkIsPassedWhileCollectionsAreHeld) {
  const EventPtr event = RecordedEvent::record_all(backend());
  const HoldCollections hold;
  EXPECT_NO_THROW(synchronize(event, "all", 2s));
}

TEST_P(DeviceStreams, OwnStreamsDoNotQueueBehindEachOthersWaits) {
  const Stream stalled{device};
  runtime->stall(stalled);
  const BoundStream held =
      BoundStream::after(RecordedEvent::record(backend(), stalled.native()), backend(), {});
  const BoundStream free = BoundStream::after(nullptr, backend(), {});
  EXPECT_NO_THROW(synchronize(free.record(), "the free stream", 2s));
  EXPECT_FALSE(held.record()->done());
  runtime->resume(stalled);
}

NOCK_TEST_ON(DeviceStreams, late_work);

}  // namespace
}  // namespace nock::test
