/// Memory is never reused, and a producer never released, while queued work reads it.
#include "support/queued_reads.hpp"

namespace nock::test {
namespace {

class MemoryRelease : public QueuedReads {};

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
  const auto later = resume_soon(stream);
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

NOCK_TEST_ON(MemoryRelease, late_work);

}  // namespace
}  // namespace nock::test
