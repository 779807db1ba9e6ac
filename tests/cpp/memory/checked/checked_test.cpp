/// Checked mode finds each kind of fault, and nothing in a correct program.
#include <numeric>
#include <random>
#include <thread>

#include "nock/dlpack_abi.h"
#include "nock/sim.hpp"
#include "support/fixture.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

using memcheck::Mode;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string line(int number) { return "checked_test.cpp:" + std::to_string(number); }

template <class... Parts>
auto finds(const Parts&... parts) {
  return testing::ThrowsMessage<MemoryFault>(AllOf(HasSubstr(""), HasSubstr(parts)...));
}
void verify() { memcheck::verify(); }

class MemoryCanary : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    choose_mode(Mode::canary);
    stream.emplace(device);
  }
  void TearDown() override {
    stream.reset();
    OnDevice::TearDown();
  }

  void write(const void* address, int64_t offset, std::size_t bytes = 1) {
    runtime->queue_write(*stream, static_cast<const std::byte*>(address) + offset, Bytes(bytes));
    stream->synchronize();
  }
  Bytes read(const void* address, std::size_t bytes) {
    const auto copy = runtime->queue_read(*stream, address, bytes);
    stream->synchronize();
    return {copy.begin(), copy.end()};
  }
  Batch three_columns() {
    return batch_of({counting(125).named("a"), counting(128).sliced(0, 125).named("b"),
                     counting(125).named("c")})
        .to(device);
  }

  std::optional<Stream> stream;  // NOLINT(misc-non-private-member-variables-in-classes)
};

TEST_P(MemoryCanary, OneBytePastAPooledBlock) {
  const int allocated = __LINE__ + 1;
  const DeviceBuffer<char> block{1000, {.name = "block", .device = device}};
  write(block.data(), 0, 1000);
  verify();
  write(block.data(), 1000);
  EXPECT_THAT(verify,
              finds("overrun: 1 byte was written, from offset 1000, in 'block' of 1000 bytes",
                    "allocated at " + line(allocated)));
  verify();
}

TEST_P(MemoryCanary, OneBytePastOneColumnOfABatch) {
  const Batch batch = three_columns();
  verify();
  write(batch.column("b").address(), 1000);
  EXPECT_THAT(verify, finds("overrun: 1 byte", "column 'b' (values) of 1000 bytes"));
}

TEST_P(MemoryCanary, OneBytePastAColumnThatHasNoPadding) {
  const Batch batch = batch_of({counting(8).named("a"), counting(8).named("b")}).to(device);
  write(batch.column("a").address(), 64);
  EXPECT_THAT(verify, finds("from offset 64, in column 'a'"));
}

TEST_P(MemoryCanary, AnUnderrun) {
  const DeviceBuffer<int> values{10, {.device = device}};
  write(values.data(), -8, 4);
  EXPECT_THAT(verify, finds("underrun: 4 bytes were written, from offset -8"));
}

TEST_P(MemoryCanary, AnOverrunThatOnlyTheFreeSeesGoesToTheHandlerAndTheNextCheck) {
  {
    const DeviceBuffer<int> values{10, {.device = device, .pooled = false}};
    write(values.data(), 40, 4);
  }
  EXPECT_THAT(take_reported_errors(), ElementsAre(HasSubstr("overrun: 4 bytes")));
  EXPECT_THAT(verify, finds("overrun: 4 bytes"));
}

TEST_P(MemoryCanary, AWriteToAFreedBlock) {
  const int allocated = __LINE__ + 1;
  DeviceBuffer<int> values{300'000, {.name = "values", .device = device}};
  const int* stale = values.data();
  values.reset();
  const DeviceBuffer<int> successor{300'000, {.device = device}};
  EXPECT_NE(successor.data(), stale);
  verify();
  write(stale, 777'777, 3);
  EXPECT_THAT(verify, finds("use after free: 3 bytes were written, from offset 777777, in 'values'",
                            "allocated at " + line(allocated), "freed at " + line(allocated + 2)));
}

TEST_P(MemoryCanary, AWriteToAFreedBlockThatIsAboutToBeReused) {
  void* stale = allocate(100, {.device = device});
  deallocate(stale);
  write(stale, 0);
  trim();
  EXPECT_THAT(take_reported_errors(), ElementsAre(HasSubstr("use after free")));
  EXPECT_THAT(verify, finds("use after free"));
}

TEST_P(MemoryCanary, FreshAndFreedMemoryArePoisoned) {
  DeviceBuffer<float> values{2, {.device = device}};
  const float* address = values.data();
  EXPECT_EQ(read(address, 8), Bytes(8, std::byte{0xff}));
  values.reset();
  EXPECT_EQ(read(address, 8), Bytes(8, std::byte{0xfd}));
}

TEST_P(MemoryCanary, AConsumerThatWritesToASharedBatch) {
  const Batch batch = three_columns();
  write(batch.column("c").address(), 8);
  EXPECT_THAT(verify, finds("write to a shared batch", "column 'c' (values)"));
}

TEST_P(MemoryCanary, AConsumerThatWritesAsSoonAsTheBatchIsReady) {
  runtime->stall(*stream);
  const Column column = column_of(counting(100)).to(device).to({}, *stream, {Copy::always});
  const Stream other{device};
  Exported exported;
  column.export_to(nullptr, &exported.array);
  runtime->queue_wait(other, exported.array.sync_event);
  runtime->queue_write(other, exported.array.array.buffers[1], Bytes(16));
  runtime->resume(*stream);
  EXPECT_THAT(verify, finds("write to a shared batch"));
}

TEST_P(MemoryCanary, ALeaseMayWriteUntilItCloses) {
  Batch batch = three_columns();
  Lease lease = batch.lease(*stream);
  const void* values = lease.writable(0).data;
  write(values, 8, 8);
  verify();
  batch = lease.close();
  verify();
  write(values, 16, 8);
  EXPECT_THAT(verify, finds("write to a shared batch", "column 'a'"));
}

TEST_P(MemoryCanary, ADoubleFreeAndALeak) {
  const int allocated = __LINE__ + 1;
  void* memory = allocate(24, {.name = "table", .device = device});
  const std::string described = "'table' of 24 bytes on " + device.name() + ", allocated at ";
  EXPECT_THAT(memcheck::live(), ElementsAre(described + line(allocated)));
  deallocate(memory);
  EXPECT_THAT(memcheck::live(), IsEmpty());
  EXPECT_THAT([&] { deallocate(memory); },
              finds("double or invalid free", described, "freed at " + line(allocated + 3)));
}

TEST_P(MemoryCanary, WatchedMemoryIsBoundedAndYieldsUnderPressure) {
  constexpr int64_t bytes = 100 << 20;
  for (int i = 0; i < 4; ++i) deallocate(allocate(bytes, {.device = device}));
  EXPECT_LE(stats().quarantined_bytes, 256 << 20);
  set_pool_limits(device, {.cap = 3 * bytes / 2});
  EXPECT_NO_THROW(deallocate(allocate(bytes, {.device = device})));
  set_pool_limits(device, {});
}

NOCK_TEST_ON(MemoryCanary, late_work | kernels);

class MemoryChecked : public OnDevice {};

TEST_P(MemoryChecked, CorrectProgramsDrawNoReportInAnyMode) {
  for (const Mode mode : {Mode::canary, Mode::guard, Mode::sanitizer}) {
    choose_mode(mode);
    for (unsigned seed = 0; seed < 25; ++seed) {
      RandomArrays random{seed};
      const HostArray source = random.array(random.type(), 40);
      const Column copy = column_of(source).to(device, {}, {Copy::always});
      EXPECT_EQ(consume(copy.to({}, {}, {.copy = Copy::always, .validate = Validate::full})),
                read_rows(source));
      EXPECT_EQ(copy.receipt().host_waits, 0);
      verify();
    }
  }
}

TEST_P(MemoryChecked, ThreadsThatAllocateFreeAndVerifyDoNotBlameEachOther) {
  choose_mode(Mode::canary);
  const auto work = [&] {
    for (int i = 0; i < 30; ++i) {
      Batch batch = batch_of({counting(100)}).to(device, {}, {Copy::always});
      batch = batch.lease().close();
      verify();
    }
  };
  const std::array threads{std::jthread{work}, std::jthread{work}, std::jthread{work}};
}

NOCK_TEST_ON(MemoryChecked, every_device);

/// The GPU has these tests in debug/cuda_checks_test.cpp, since each case costs a process there.
class MemoryGuard : public LeakChecked {
 protected:
  void SetUp() override {
    LeakChecked::SetUp();
    choose_mode(Mode::guard);
  }

  auto reading(const void* address, int64_t offset) {
    return [this, at = static_cast<const std::byte*>(address) + offset] {
      sim::queue_read(stream, at, one_byte_);
      stream.synchronize();
    };
  }
  auto writing(const void* address, int64_t offset) {
    return [this, at = static_cast<const std::byte*>(address) + offset] {
      sim::queue_write(stream, const_cast<std::byte*>(at), one_byte_);
      stream.synchronize();
    };
  }

  Stream stream{Device::named("sim")};

 private:
  Bytes one_byte_{1};
};

TEST_F(MemoryGuard, ATypedBufferEndsFlushWithItsPage) {
  const DeviceBuffer<int> values{1003, {.device = stream.device()}};
  reading(values.data(), 4011)();
  EXPECT_THAT(reading(values.data(), 4012), throws<DeviceLost>("illegal access"));
}

TEST_F(MemoryGuard, AWiderAlignmentLeavesCanariesInTheGap) {
  const DeviceBuffer<int> values{1003, {.device = stream.device(), .alignment = 16}};
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(values.data()) % 16, 0);
  writing(values.data(), 4012)();
  EXPECT_THAT(verify, finds("overrun: 1 byte"));
  EXPECT_THROW(reading(values.data(), 4016)(), DeviceLost);
}

TEST_F(MemoryGuard, AFreedBufferIsUnmappedAndNamed) {
  const int allocated = __LINE__ + 1;
  DeviceBuffer<int> values{10, {.name = "values", .device = stream.device()}};
  const int* stale = values.data();
  values.reset();
  EXPECT_THAT(writing(stale, 0),
              throws<DeviceLost>("given 'values' of 40 bytes on sim:0, allocated at " +
                                 line(allocated) + ", freed at " + line(allocated + 2)));
}

TEST_F(MemoryGuard, ASharedBatchIsReadOnlyAndKeepsItsPadding) {
  const Column column = column_of(counting(125).named("x")).to(stream.device());
  reading(column.address(), 1023)();
  EXPECT_THAT(writing(column.address(), 0), throws<DeviceLost>("given column 'x' (values)"));
}

TEST_F(MemoryGuard, AReleasedColumnIsUnmappedBeforeTheNextLaunch) {
  const void* stale = column_of(counting(125).named("x")).to(stream.device()).address();
  EXPECT_THAT(reading(stale, 0), throws<DeviceLost>("freed at"));
}

TEST_F(MemoryGuard, ABufferThatWasLiveAtTheLaunchIsNotCalledFreed) {
  const Bytes one(1);
  {
    DeviceBuffer<char> values{16, {.name = "values", .device = stream.device()}};
    sim::stall(stream);
    sim::queue_write(stream, values.data() + 15, one);
    sim::queue_write(stream, values.data() + 16, one);
    const HoldCollections so_that_the_free_does_not_wait;
    values.reset();
  }
  sim::resume(stream);
  EXPECT_THAT([&] { stream.synchronize(); },
              testing::ThrowsMessage<DeviceLost>(
                  AllOf(HasSubstr("given 'values'"), testing::Not(HasSubstr("freed at")))));
}

TEST_F(MemoryGuard, ACanaryReportKeepsItsKernelPastAWait) {
  const DeviceBuffer<char> values{16, {.device = stream.device()}};
  writing(values.data(), -1)();
  EXPECT_THAT(verify, finds("underrun", "queue_write at checked_test.cpp"));
}

TEST_F(MemoryGuard, ALeaseAndACopiedTensorAreWritableWithCanariesInThePadding) {
  Batch batch = batch_of({counting(125).named("x")}).to(stream.device());
  DLManagedTensorVersioned* copy = batch.column(0).to_dlpack({.copy = Copy::always});
  writing(copy->dl_tensor.data, 0)();
  copy->deleter(copy);
  trim();
  Lease lease = batch.lease(stream);
  writing(lease.writable(0).data, 8)();
  verify();
  writing(lease.writable(0).data, 1000)();
  batch = lease.close();
  EXPECT_THAT(verify, finds("overrun: 1 byte was written, from offset 1000, in column 'x'"));
  EXPECT_FALSE(compare(batch.column(0), column_of(counting(125))).equal());
}

TEST_F(MemoryGuard, AFailureAtAnyCallLeaksNothing) {
  for (int64_t after = 0;; ++after) {
    sim::fail_call(stream.device(), after);
    try {
      const Batch batch = batch_of({counting(5), counting(5)}).to(stream.device());
      batch.synchronize();
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch)
    }
    const bool was_not_reached = sim::repair(stream.device());
    trim();
    ASSERT_EQ(stats().reserved_bytes, 0) << after;
    if (was_not_reached) break;
  }
}

TEST(MemoryAtExit, LeaksAndUnseenFaultsGoToStderr) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leak = [] {
    memcheck::set_mode(Mode::canary);
    const Stream stream{Device::named("sim")};
    static const DeviceBuffer<int> innocent{1, {.name = "static", .device = stream.device()}};
    auto* memory = static_cast<char*>(allocate(8, {.name = "lost", .device = stream.device()}));
    const Bytes one(1);
    sim::queue_write(stream, memory + 8, one);
    std::exit(0);  // NOLINT(concurrency-mt-unsafe)
  };
  EXPECT_EXIT(leak(), testing::ExitedWithCode(0),
              "^nock: overrun[^\n]*'lost'[^\n]*\nnock: leak: 'lost' of 8 bytes[^\n]*\n$");
}

}  // namespace
}  // namespace nock::test
