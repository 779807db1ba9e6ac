/// Memory is never reused, and a producer never released, while queued work reads it.
#include <thread>

#include "nock/dlpack_abi.h"
#include "support/fixture.hpp"

namespace nock::test {
namespace {

constexpr int64_t rows = 1024;
constexpr int64_t bytes = 8 * rows;

class MemoryRelease : public OnDevice {
 protected:
  Column upload(int64_t first, const StreamRef& stream = {}, const Options& options = {}) {
    const Column column = column_of(counting(rows, first)).to(device, stream, options);
    column.synchronize();
    return column;
  }

  /// A consumer queues a read of the column on `stream`, and at once lets go of its tensor.
  std::span<const std::byte> read_and_drop(const Column& column, const Stream& stream) {
    DLManagedTensorVersioned* tensor = column.to_dlpack({.consumer = stream});
    const auto result = runtime->queue_read(stream, tensor->dl_tensor.data, bytes);
    tensor->deleter(tensor);
    return result;
  }

  static bool holds(std::span<const std::byte> result, int64_t first) {
    return std::ranges::equal(result, counting(rows, first).buffers[1]);
  }
};

TEST_P(MemoryRelease, ADroppedTensorIsNotReusedUnderItsKernel) {
  const Stream stream{device};
  std::optional<Column> column = upload(7);
  runtime->stall(stream);
  const auto result = read_and_drop(*column, stream);
  column.reset();
  for (int i = 0; i < 3; ++i) upload(-5000);
  EXPECT_GE(stats().quarantined_bytes, bytes);
  runtime->resume(stream);
  stream.synchronize();
  EXPECT_TRUE(holds(result, 7));
}

TEST_P(MemoryRelease, ADroppedArrayIsNotReusedUnderItsKernel) {
  const Stream stream{device};
  std::span<const std::byte> result;
  {
    Exported exported;
    upload(7).export_to(nullptr, &exported.array);
    runtime->stall(stream);
    result = runtime->queue_read(stream, exported.array.array.buffers[1], bytes);
  }
  upload(-5000);
  runtime->resume(stream);
  stream.synchronize();
  EXPECT_TRUE(holds(result, 7));
}

TEST_P(MemoryRelease, MemoryThatNobodySawSkipsTheQuarantine) {
  skip_when_checked();
  upload(0);
  EXPECT_EQ(stats().quarantined_bytes, 0);
  upload(0);
  EXPECT_EQ(stats().collections, before.collections);
}

TEST_P(MemoryRelease, OnlyAnAllocationOrTrimCollects) {
  skip_when_checked();
  const Stream stream{device};
  read_and_drop(upload(0), stream);
  stream.synchronize();
  EXPECT_EQ(stats().quarantined_bytes, bytes);
  EXPECT_EQ(stats().collections, before.collections);
  {
    const HoldCollections hold;
    upload(0);
    EXPECT_THROW(trim(), InvalidArgument);
    EXPECT_EQ(stats().collections, before.collections);
  }
  upload(0);
  EXPECT_EQ(stats().collections, before.collections + 1);
}

TEST_P(MemoryRelease, AStreamScopedReleaseWaitsForThatStreamAlone) {
  skip_when_checked();
  const Stream own{device};
  const Stream bystander{device};
  std::optional<Column> column = upload(7, own, {.release = Release::stream});
  runtime->stall(bystander);
  runtime->stall(own);
  const auto result = read_and_drop(*column, own);
  column.reset();
  upload(-5000);
  EXPECT_EQ(stats().quarantined_bytes, bytes);
  runtime->resume(own);
  own.synchronize();
  upload(-5000);
  EXPECT_TRUE(holds(result, 7));
  EXPECT_EQ(stats().quarantined_bytes, 0);
  EXPECT_EQ(stats().collections, before.collections);
  runtime->resume(bystander);
}

TEST_P(MemoryRelease, APinnedSourceLivesUntilItsCopyHasRun) {
  const Stream stream{device};
  std::optional<Column> source = column_of(counting(rows, 7)).to(pinned());
  runtime->stall(stream);
  const Column copy = source->to(device, stream);
  EXPECT_FALSE(copy.ready().done());
  source.reset();
  const Column overwriter = column_of(counting(rows, -5000)).to(pinned());
  runtime->resume(stream);
  EXPECT_EQ(consume(copy), read_rows(counting(rows, 7)));
}

TEST_P(MemoryRelease, APageableSourceHasBeenReadWhenTheCallReturns) {
  const Stream stream{device};
  std::atomic<int> releases = 0;
  runtime->stall(stream);
  const Column copy = Exported{counting(rows), &releases}.import<Column>().to(device, stream);
  EXPECT_EQ(releases, 1);
  EXPECT_FALSE(copy.ready().done());
  runtime->resume(stream);
  EXPECT_EQ(consume(copy), read_rows(counting(rows)));
}

TEST_P(MemoryRelease, TheQuarantineCountsTowardsTheCapAndIsDrainedUnderPressure) {
  skip_when_checked();
  const Stream stream{device};
  set_pool_limits(device, {.cap = bytes});
  std::optional<Column> column = upload(7);
  runtime->stall(stream);
  const auto result = read_and_drop(*column, stream);
  column.reset();
  const std::jthread later{[&] {
    std::this_thread::sleep_for(50ms);
    runtime->resume(stream);
  }};
  upload(-5000);
  EXPECT_TRUE(holds(result, 7));
  EXPECT_EQ(stats().reserved_bytes, bytes);
  set_pool_limits(device, {});
}

TEST_P(MemoryRelease, TrimTimesOutRatherThanFreeWhatIsInUse) {
  skip_when_checked();
  const Stream stream{device};
  std::optional<Column> column = upload(7);
  runtime->stall(stream);
  read_and_drop(*column, stream);
  column.reset();
  EXPECT_THROW(trim(20ms), Timeout);
  EXPECT_EQ(stats().quarantined_bytes, bytes);
  runtime->resume(stream);
}

using MemoryStreamScope = LeakChecked;

TEST_F(MemoryStreamScope, AStreamThatHasGoneIsReportedOnceAndHarmsNoOtherCall) {
  const Device device = Device::named("sim");
  {
    const Stream stream{device};
    Exported exported;
    column_of(counting(8))
        .to(device, StreamRef{stream.native()}, {.release = Release::stream})
        .export_to(nullptr, &exported.array);
  }
  trim();
  EXPECT_THAT(take_reported_errors(),
              testing::ElementsAre(testing::HasSubstr("is no stream of sim:0")));
}

NOCK_TEST_ON(MemoryRelease, late_work);

}  // namespace
}  // namespace nock::test
