#include <algorithm>
#include <thread>

#include "nock/copy.hpp"
#include "nock/dlpack_abi.h"
#include "nock/typed_buffer.hpp"
#include "support/fixture.hpp"

namespace nock::test {
namespace {

constexpr int64_t rows = 512;

class ExchangeLifetime : public OnDevice {
 protected:
  /// This producer's release overwrites its memory at once, as reuse by its allocator would.
  Column foreign(int64_t first, const StreamRef& stream = {}) {
    auto& memory = memory_.emplace_back(8 * rows, BufferOptions{.device = device});
    copy(memory, counting(rows, first).buffers[1]);
    const void* values = memory.data();
    return Column::wrap({"l", rows, {nullptr, values}}, device, stream, [this, values] {
      const Stream own{device};
      runtime->queue_write(own, values, Bytes(8 * rows));
      own.synchronize();
      ++releases;
    });
  }

  void TearDown() override {
    if (!IsSkipped()) trim();
    memory_.clear();
    OnDevice::TearDown();
  }

  std::atomic<int> releases = 0;

 private:
  std::vector<DeviceBuffer<std::byte>> memory_;
};

TEST_P(ExchangeLifetime, AProducerIsReleasedAtOnceIfNoWorkCanBePending) {
  foreign(1);
  EXPECT_EQ(releases, 1);
  const Column on_host = foreign(1).to(Device::cpu());
  EXPECT_EQ(releases, 2);
}

TEST_P(ExchangeLifetime, AProducerOutlivesAQueuedCopyOfItsArray) {
  const Stream stream{device};
  std::optional<Column> source = foreign(7);
  runtime->stall(stream);
  const Column copy = source->to({}, stream, {Copy::always});
  source.reset();
  std::ignore = column_of(counting(1)).to(device);
  runtime->resume(stream);
  EXPECT_EQ(consume(copy), read_rows(counting(rows, 7)));
  trim();
  EXPECT_EQ(releases, 1);
}

TEST_P(ExchangeLifetime, AProducerOutlivesAConsumersKernel) {
  skip_under_sanitizer();
  const Stream stream{device};
  DLManagedTensor* tensor = foreign(7).to_legacy_dlpack();
  runtime->stall(stream);
  const auto seen = runtime->queue_read(stream, tensor->dl_tensor.data, 8 * rows);
  tensor->deleter(tensor);
  std::ignore = column_of(counting(1)).to(device);
  runtime->resume(stream);
  stream.synchronize();
  EXPECT_TRUE(std::ranges::equal(seen, counting(rows, 7).buffers[1]));
}

TEST_P(ExchangeLifetime, AProgramThatOnlyImportsStillGivesArraysBack) {
  const Column memory = column_of(counting(1)).to(device);
  for (int i = 0; i < 20; ++i) {
    Exported exported;
    Column::wrap({"l", 1, {nullptr, memory.address()}}, device, {}, [&] {
      ++releases;
    }).export_to(nullptr, &exported.array);
    std::this_thread::sleep_for(1ms);
  }
  EXPECT_GE(releases, 15);
}

TEST_P(ExchangeLifetime, WrappedMemoryIsReadyAfterItsStreamEvenOnceThatIsGone) {
  const void* values = foreign(0).address();
  trim();
  std::optional<Column> wrapped;
  std::optional<Stream> stream{device};
  runtime->stall(*stream);
  runtime->queue_write(*stream, values, counting(rows, 3).buffers[1]);
  wrapped = Column::wrap({"l", rows, {nullptr, values}}, device, *stream, {});
  const Column copy = wrapped->to({}, {}, {Copy::always});
  EXPECT_THROW(copy.synchronize(20ms), Timeout);
  runtime->resume(*stream);
  stream.reset();
  EXPECT_EQ(consume(copy), read_rows(counting(rows, 3)));
  EXPECT_EQ(consume(*wrapped), read_rows(counting(rows, 3)));
}

TEST_P(ExchangeLifetime, MovedChildrenAreReleasedInAnyOrderFromAnyThread) {
  std::array<int, 3> order{0, 1, 2};
  do {
    releases = 0;
    std::array<ArrowArray, 3> parts{};
    {
      Exported exported;
      const Column shared = foreign(1);
      Batch::from_columns({{"a", shared}, {"b", shared}, {"c", shared}})
          .export_to(nullptr, &exported.array);
      parts[0] = std::exchange(*exported.array.array.children[0], {});
      parts[1] = std::exchange(*exported.array.array.children[2], {});
      parts[2] = std::exchange(exported.array.array, {});
    }
    for (const int index : order) {
      trim();
      EXPECT_EQ(releases, 0);
      std::thread{[&] { parts.at(index).release(&parts.at(index)); }}.join();
    }
    trim();
    EXPECT_EQ(releases, 1);
  } while (std::ranges::next_permutation(order).found);
}

TEST_P(ExchangeLifetime, AnExportedEventIsNeverRecordedAgain) {
  const Stream stalled{device};
  const Stream consumer{device};
  Exported exported;
  column_of(counting(8)).to(device).export_to(nullptr, &exported.array);
  trim();
  runtime->stall(stalled);
  std::vector<Event> later(64);
  for (Event& event : later) event = stalled.record();
  runtime->queue_wait(consumer, exported.array.sync_event);
  EXPECT_NO_THROW(consumer.synchronize(2s));
  runtime->resume(stalled);
}

TEST_P(ExchangeLifetime, LeaksAndSecondReleasesAreCountedAndListed) {
  const Column column = column_of(counting(3)).to(device);
  ArrowSchema schema{};
  ArrowDeviceArray array{};
  column.export_to(&schema, &array);
  DLManagedTensorVersioned* tensor = column.to_dlpack();
  using testing::StartsWith;
  EXPECT_THAT(exports().live,
              testing::ElementsAre(StartsWith("schema of int64"),
                                   StartsWith("array of 3 rows on " + device.name()),
                                   StartsWith("tensor of 3 elements")));
  const auto deleter = tensor->deleter;
  for (int time = 0; time < 2; ++time) {
    ArrowSchema schema_copy = schema;
    ArrowArray array_copy = array.array;
    schema_copy.release(&schema_copy);
    array_copy.release(&array_copy);
    deleter(tensor);
  }
  EXPECT_EQ(stats().double_releases, before.double_releases + 3);
  EXPECT_THAT(
      exports().released_twice,
      testing::IsSupersetOf({StartsWith("schema #"), StartsWith("array #"), StartsWith("tensor")}));
  EXPECT_THAT(take_reported_errors(),
              testing::AllOf(testing::SizeIs(3), testing::Each(testing::HasSubstr("twice"))));
  EXPECT_EQ(consume(column), read_rows(counting(3)));
}

NOCK_TEST_ON(ExchangeLifetime, late_work);

}  // namespace
}  // namespace nock::test
