/// The quarantine is bounded, and a long one costs a call nothing.
#include "nock/sim.hpp"
#include "support/queued_reads.hpp"

namespace nock::test {
namespace {

class MemoryQuarantine : public QueuedReads {
 protected:
  void SetUp() override {
    QueuedReads::SetUp();
    skip_when_checked();
  }
  void TearDown() override {
    set_log_callback({});
    if (runtime) set_quarantine_limits(device, {});
    QueuedReads::TearDown();
  }

  /// Leaves that many of nock's blocks in the quarantine, behind reads on `stream`, which it
  /// stalls.
  void drop_blocks(int count, const Stream& stream) {
    std::vector<Column> columns;
    columns.reserve(count);
    for (int i = 0; i < count; ++i) columns.push_back(upload(7));
    runtime->stall(stream);
    for (const Column& column : columns) seen = read_and_drop(column, stream);
  }

  std::span<const std::byte> seen;
};

TEST_P(MemoryQuarantine, PastItsLimitAnAllocationWaitsForTheOldestFence) {
  const Stream stream{device};
  set_quarantine_limits(device, {.own = 3 * bytes});
  drop_blocks(4, stream);
  const auto later = resume_soon(stream);
  const Column next = upload(-5000);
  EXPECT_GE(next.receipt().host_waits, 1);
  EXPECT_LE(stats().quarantined_bytes, 3 * bytes);
  EXPECT_TRUE(holds(seen, 7));
}

TEST_P(MemoryQuarantine, PastItsLimitAnImportWaitsForTheOldestFence) {
  const Stream stream{device};
  const void* memory = producers_memory(7);
  set_quarantine_limits(device, {.producers = 3 * bytes});
  runtime->stall(stream);
  for (int i = 0; i < 4; ++i) {
    const Column column = import(memory);
    EXPECT_EQ(column.receipt().host_waits, 0);
    read_and_drop(column, stream);
  }
  const auto later = resume_soon(stream);
  const Column next = import(memory);
  EXPECT_EQ(next.receipt().host_waits, 1);
  EXPECT_GE(releases, 1);
}

TEST_P(MemoryQuarantine, TwoBlocksAreNeverTooMany) {
  const Stream stream{device};
  set_quarantine_limits(device, {.own = 0});
  drop_blocks(2, stream);
  EXPECT_EQ(upload(0).receipt().host_waits, 0);
  runtime->resume(stream);
}

TEST_P(MemoryQuarantine, AfterASecondTheCallGoesOnAndLogsWhy) {
  const Stream stream{device};
  std::vector<std::string> warnings;
  set_log_callback([&](LogLevel level, std::string_view message) {
    if (level == LogLevel::warning) warnings.emplace_back(message);
  });
  set_quarantine_limits(device, {.own = 3 * bytes});
  drop_blocks(4, stream);
  EXPECT_EQ(upload(-5000).receipt().host_waits, 1);
  // Nothing more has been released, so there is nothing new to wait for.
  EXPECT_EQ(upload(-5000).receipt().host_waits, 0);
  EXPECT_THAT(warnings, testing::ElementsAre(testing::HasSubstr("release='stream'")));
  EXPECT_EQ(stats().timeouts, before.timeouts);
  runtime->resume(stream);
  stream.synchronize();
  EXPECT_TRUE(holds(seen, 7));
}

TEST_P(MemoryQuarantine, NoCallWaitsWhileCollectionsAreHeld) {
  const Stream stream{device};
  set_quarantine_limits(device, {.own = 0});
  drop_blocks(4, stream);
  const HoldCollections hold;
  EXPECT_EQ(upload(0).receipt().host_waits, 0);
  runtime->resume(stream);
}

TEST_P(MemoryQuarantine, AProducersCallbackMayTrim) {
  const Stream stream{device};
  const void* memory = producers_memory(7);
  const auto trim_and_count = [&] {
    trim(5s);
    ++releases;
  };
  {
    const std::vector<Column> columns{
        Column::wrap({"l", rows, {nullptr, memory}}, device, {}, trim_and_count),
        Column::wrap({"l", rows, {nullptr, memory}}, device, {}, trim_and_count)};
    for (const Column& column : columns) read_and_drop(column, stream);
  }
  trim();
  EXPECT_EQ(releases, 2);
}

TEST_P(MemoryQuarantine, ANegativeLimitIsRefused) {
  EXPECT_THAT([&] { set_quarantine_limits(device, {.producers = -1}); },
              throws<InvalidArgument>("cannot be negative"));
}

NOCK_TEST_ON(MemoryQuarantine, late_work);

class MemoryBacklog : public MemoryQuarantine {};

TEST_P(MemoryBacklog, ACallMakesFewVendorCallsHoweverManyReleasesArePending) {
  const Stream stream{device};
  const void* memory = producers_memory(7);
  runtime->stall(stream);
  for (int i = 0; i < 10'000; ++i) {
    DLManagedTensorVersioned* tensor = import(memory).to_dlpack();
    tensor->deleter(tensor);
  }
  sim::fail_call(device, 8);
  import(memory);
  EXPECT_TRUE(sim::repair(device));
  EXPECT_EQ(releases, 1);
  runtime->resume(stream);
  trim();
  EXPECT_EQ(releases, 10'001);
}

NOCK_TEST_ON(MemoryBacklog, sim_controls);

}  // namespace
}  // namespace nock::test
