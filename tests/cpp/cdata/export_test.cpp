#include <thread>

#include "support/fixture.hpp"

namespace nock::test {
namespace {

class CDataExport : public OnDevice {};

TEST_P(CDataExport, AConsumerThatWaitsOnTheEventSeesOnlyFinishedData) {
  const Stream producer{device};
  const Stream consumer{device};
  const Column sevens = column_of({"c", 4096, {{}, Bytes(4096, std::byte{7})}}).to(pinned());
  // This leaves a block of other bytes in the pool, for the stalled copy to fill.
  column_of({"c", 4096, {{}, Bytes(4096, std::byte{1})}}).to(device).synchronize();
  runtime->stall(producer);
  Exported exported;
  const Receipt receipt = sevens.to(device, producer).export_to(&exported.schema, &exported.array);
  EXPECT_EQ(receipt.host_waits, 0);

  ArrowDeviceArray moved = exported.array;
  exported.array = {};
  ASSERT_NE(moved.sync_event, nullptr);
  runtime->queue_wait(consumer, moved.sync_event);
  const auto seen = runtime->queue_read(consumer, moved.array.buffers[1], 4096);
  EXPECT_THROW(consumer.synchronize(50ms), Timeout);
  runtime->resume(producer);
  consumer.synchronize();
  EXPECT_EQ(std::ranges::count(seen, std::byte{7}), 4096);
  moved.array.release(&moved.array);
  EXPECT_EQ(moved.array.release, nullptr);
}

TEST_P(CDataExport, AConsumerThatCannotWaitGetsFinishedDataAndNoEvent) {
  const Stream stream{device};
  runtime->stall(stream);
  const Column column = column_of(counting(8)).to(pinned()).to(device, stream);
  const std::jthread later{[&] {
    std::this_thread::sleep_for(50ms);
    runtime->resume(stream);
  }};
  Exported exported;
  EXPECT_EQ(
      column.export_to(&exported.schema, &exported.array, {.consumer_waits = false}).host_waits, 1);
  EXPECT_EQ(exported.array.sync_event, nullptr);
  EXPECT_EQ(consume(exported), read_rows(counting(8)));
}

TEST_P(CDataExport, TheRootHasNoOffsetAndNullCountsAreExact) {
  const Batch slice =
      batch_of({strings({"a", std::nullopt, std::nullopt, "d"})}).to(device).slice(2, 2);
  Exported exported;
  std::memset(&exported.array, 0xff, sizeof exported.array);
  EXPECT_EQ(slice.export_to(nullptr, &exported.array).bytes_to_host, 1);
  const ArrowArray& root = exported.array.array;
  EXPECT_EQ(root.offset, 0);
  EXPECT_EQ(root.null_count, 0);
  EXPECT_EQ(root.children[0]->length, 2);
  EXPECT_EQ(root.children[0]->null_count, 1);
  EXPECT_THAT(exported.array.reserved, testing::Each(0));
  EXPECT_EQ(exported.array.device_id, device.id());
  Exported again;
  EXPECT_EQ(slice.export_to(nullptr, &again.array).bytes_to_host, 0);
}

TEST_P(CDataExport, AChildThatIsMovedOutOutlivesItsParent) {
  Exported child;
  {
    Exported parent;
    batch_of({counting(3), strings({"x", "y", "z"})})
        .to(device)
        .export_to(&parent.schema, &parent.array, {false});
    child.array = parent.array;
    child.array.array = std::exchange(*parent.array.array.children[1], {});
    child.schema = std::exchange(*parent.schema.children[1], {});
  }
  trim();
  EXPECT_EQ(consume(child), (Rows{"'x'", "'y'", "'z'"}));
}

TEST_P(CDataExport, AnEmptyArrayHasOneZeroOffsetOnItsDevice) {
  Exported empty{{"U", 0, {{}, {}, {}}}};
  empty.array.device_type = device.type();
  empty.array.device_id = device.id();
  Exported exported;
  empty.import<Column>().export_to(nullptr, &exported.array);
  const Stream stream{device};
  const auto offset = runtime->queue_read(stream, exported.array.array.buffers[1], 8);
  stream.synchronize();
  EXPECT_EQ(std::ranges::count(offset, std::byte{0}), 8);
}

TEST_P(CDataExport, ExportAndImportShareTheBuffers) {
  Exported first;
  Exported second;
  column_of(counting(8)).to(device).export_to(&first.schema, &first.array);
  const void* values = first.array.array.buffers[1];
  const auto imported = first.import<Column>();
  imported.export_to(&second.schema, &second.array);
  EXPECT_TRUE(imported.receipt().zero_copy);
  EXPECT_EQ(second.array.array.buffers[1], values);
  EXPECT_EQ(consume(second), read_rows(counting(8)));
}

TEST_P(CDataExport, TheHostOnlyInterfaceRefusesDeviceMemory) {
  ArrowArray array{};
  EXPECT_THAT([&] { column_of(counting(1)).to(device).export_to(nullptr, &array); },
              throws<CopyRequired>(".to(\"cpu\")"));
  EXPECT_EQ(array.release, nullptr);
}

NOCK_TEST_ON(CDataExport, late_work);

}  // namespace
}  // namespace nock::test
