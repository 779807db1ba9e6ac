/// Under `Release::stream`, memory waits for the promised stream, and for no other.
#include <set>

#include "device/access.hpp"
#include "device/bound_stream.hpp"
#include "support/queued_reads.hpp"

namespace nock::test {
namespace {

constexpr Options on_stream{.release = Release::stream};

class ExchangeStreamRelease : public QueuedReads {
 protected:
  /// Returns whether the release thread returns a producer's memory soon.
  bool is_returned_soon() {
    for (int naps = 0; naps < 2000 && releases == 0; ++naps) std::this_thread::sleep_for(5ms);
    return releases == 1;
  }

  /// Expects the quarantine to empty beside a stalled stream, without a context-wide event.
  void expect_no_wait_for_others() {
    const Stream bystander{device};
    runtime->stall(bystander);
    for (int naps = 0; naps < 2000 && stats().quarantined_bytes > 0; ++naps) {
      std::this_thread::sleep_for(1ms);
      upload(0);
    }
    EXPECT_EQ(stats().quarantined_bytes, 0);
    EXPECT_EQ(stats().collections, before.collections);
    runtime->resume(bystander);
  }

  /// `export_for` gives a tensor of promised data to another stream, whose late read must be safe.
  void expect_wait_for_other(const auto& export_for) {
    // Skipping at the stall would leak the export.
    skip_under_sanitizer();
    const Stream own{device};
    const Stream other{device};
    DLManagedTensorVersioned* tensor = export_for(upload(7, own, on_stream), other);
    runtime->stall(other);
    const auto result = runtime->queue_read(other, tensor->dl_tensor.data, bytes);
    tensor->deleter(tensor);
    std::vector<Column> overwriters;
    for (int i = 0; i < 4; ++i, own.synchronize()) overwriters.push_back(upload(-5000));
    runtime->resume(other);
    other.synchronize();
    EXPECT_TRUE(holds(result, 7));
  }

  static void export_and_drop(const auto& source) {
    DLManagedTensorVersioned* tensor = source.to_dlpack({.consumer = std::nullopt});
    tensor->deleter(tensor);
  }
};

TEST_P(ExchangeStreamRelease, AStreamScopedReleaseWaitsForThatStreamAlone) {
  skip_when_checked();
  const Stream own{device};
  const Stream bystander{device};
  std::optional<Column> column = upload(7, own, on_stream);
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

TEST_P(ExchangeStreamRelease, WhateverIsMadeFromTheDataInheritsThePromise) {
  skip_when_checked();
  const Stream own{device};
  {
    const HostArray numbers = counting(rows).named("n");
    const Batch batch =
        batch_of({numbers, strings(std::vector<std::optional<std::string>>(rows, "ab")).named("s"),
                  HostArray{"n", rows}.named("none")})
            .to(device, own, on_stream);
    const Column column = batch.column("n");
    export_and_drop(column.slice(3, 10));
    export_and_drop(batch.select({"n"}).column(0));
    export_and_drop(Batch::from_columns({{"m", column}}).column(0));
    export_and_drop(column.to_tensor({.dtype = DType::float32}));
    export_and_drop(column.take(column));
    export_and_drop(column.encode(Hash{8}));
    export_and_drop(batch.column("none").mask());
    export_and_drop(batch.column("s").ragged().offsets);
    export_and_drop(batch.to_matrix({.columns = {{"n", "n"}}}));
    std::ignore = column.to_tensor({.dtype = DType::float64}).address();
    const TensorOptions aligned{.consumer = own, .alignment = 16};
    DLManagedTensor* copied = column.slice(1, 10).to_legacy_dlpack(aligned);
    copied->deleter(copied);
    Exported exported;
    batch.offer({.waits_on_events = false}).export_to(nullptr, &exported.array);
  }
  expect_no_wait_for_others();
}

TEST_P(ExchangeStreamRelease, ALoadersBatchesKeepThePromise) {
  skip_when_checked();
  const Stream own{device};
  for (const bool shuffle : {false, true}) {
    for (const Device source : {Device::cpu(), device}) {
      const Loader loader{
          device, {.rows = rows, .shuffle = shuffle, .stream = own, .release = Release::stream}};
      auto reader = loader.read(Reader<Batch>::of({batch_of({counting(3 * rows)}).to(source)}));
      while (const auto batch = reader.next()) {
        export_and_drop(batch->column(0));
        export_and_drop(batch->to_matrix());
      }
    }
  }
  expect_no_wait_for_others();
}

TEST_P(ExchangeStreamRelease, ACallThatNamesAnotherStreamInheritsNothing) {
  expect_wait_for_other([](const Column& promised, const Stream& other) {
    const Tensor copy = promised.to_tensor({.copy = Copy::always}, other);
    copy.ready().synchronize();
    return copy.to_dlpack({.consumer = std::nullopt});
  });
}

TEST_P(ExchangeStreamRelease, AViewForAnotherStreamLosesThePromise) {
  expect_wait_for_other([](const Column& promised, const Stream& other) {
    return promised.to({}, other).to_dlpack({.consumer = std::nullopt});
  });
}

TEST_P(ExchangeStreamRelease, AnExportToAnotherStreamLosesThePromise) {
  expect_wait_for_other([](const Column& promised, const Stream& other) {
    return promised.to_dlpack({.consumer = other});
  });
}

TEST_P(ExchangeStreamRelease, MemoryThatTwoStreamsWerePromisedWaitsForBoth) {
  const Stream first{device};
  const Stream second{device};
  std::optional<Column> column = upload(7);
  read_and_drop(column->to(device, first, on_stream), first);
  runtime->stall(second);
  const auto result = read_and_drop(column->to(device, second, on_stream), second);
  column.reset();
  for (int i = 0; i < 4; ++i, first.synchronize()) upload(-5000);
  runtime->resume(second);
  second.synchronize();
  EXPECT_TRUE(holds(result, 7));
}

TEST_P(ExchangeStreamRelease, AProducerGetsItsMemoryBackWithoutAFurtherCall) {
  const Stream own{device};
  const Stream bystander{device};
  const void* memory = producers_memory(7);
  const int64_t collections = stats().collections;
  runtime->stall(bystander);
  std::optional<Column> column = import(memory, own, on_stream);
  column->synchronize();
  runtime->stall(own);
  read_and_drop(*column, own);
  column.reset();
  std::this_thread::sleep_for(60ms);
  EXPECT_EQ(releases, 0);
  runtime->resume(own);
  EXPECT_TRUE(is_returned_soon());
  EXPECT_EQ(stats().collections, collections);
  runtime->resume(bystander);
}

TEST_P(ExchangeStreamRelease, TheReleaseThreadRecordsNothingWhileCollectionsAreHeld) {
  const Stream own{device};
  std::optional<Column> column = import(producers_memory(7), own, on_stream);
  {
    const HoldCollections hold;
    read_and_drop(*column, own);
    column.reset();
    std::this_thread::sleep_for(60ms);
    EXPECT_EQ(releases, 0);
  }
  EXPECT_TRUE(is_returned_soon());
}

TEST_P(ExchangeStreamRelease, ThreadsInBothModesShareOneQuarantine) {
  const void* memory = producers_memory(7);
  const int rounds = static_cast<int>(affordable(200));
  const auto work = [&](Release release, int64_t first) {
    const Stream own{device};
    for (int i = 0; i < rounds; ++i) {
      export_and_drop(import(memory, own, {.release = release}));
      const Column column = upload(first, own, {.release = release});
      export_and_drop(column);
      const Column on_host = column.to(Device::cpu());
      EXPECT_EQ(*static_cast<const int64_t*>(on_host.address()), first);
    }
  };
  {
    const std::array threads{std::jthread{work, Release::stream, 1},
                             std::jthread{work, Release::stream, 2},
                             std::jthread{work, Release::context, 3}};
  }
  trim();
  EXPECT_EQ(releases, 3 * rounds);
}

NOCK_TEST_ON(ExchangeStreamRelease, late_work);

class ExchangeStreamOrder : public ExchangeStreamRelease {};

TEST_P(ExchangeStreamOrder, ALoadersStreamWaitsForEachBatch) {
  skip_when_checked();
  const Stream producer{device};
  const Stream own{device};
  const Batch source = batch_of({counting(rows, 7)}).to(pinned());
  runtime->stall(producer);
  auto reader =
      Loader{device, {.stream = own}}.read(Reader<Batch>::of({source.to(device, producer)}));
  const std::optional<Batch> batch = reader.next();
  const Event passed = own.record();
  std::this_thread::sleep_for(20ms);
  EXPECT_FALSE(passed.done());
  runtime->resume(producer);
  EXPECT_EQ(consume(batch.value()), read_rows(record_batch({counting(rows, 7)})));
}

TEST_P(ExchangeStreamOrder, ALeaseWritesInPlaceAfterThePromisedStream) {
  const Stream own{device};
  const Stream writer{device};
  Batch batch = batch_of({counting(rows, 7)}).to(device, own, on_stream);
  batch.synchronize();
  runtime->stall(own);
  const auto result = read_and_drop(batch.column(0), own);
  Lease lease = batch.lease(writer, Copy::never);
  runtime->queue_write(writer, lease.writable(0).data, Bytes(bytes));
  const auto later = resume_soon(own);
  writer.synchronize();
  std::ignore = lease.close();
  own.synchronize();
  EXPECT_TRUE(holds(result, 7));
}

TEST_P(ExchangeStreamOrder, ThePromisedStreamWaitsForWhatIsMadeFromTheData) {
  skip_when_checked();
  const Stream own{device};
  const Stream gate{device};
  const Column column = upload(7, own, on_stream);
  column.to_tensor({DType::float64}).ready().synchronize();
  runtime->stall(gate);
  // This holds up the stream of nock's that the cast will get.
  detail::BoundStream::after(nullptr, *detail::ResolvedDevice::of(device).backend, {})
      .wait(detail::Access::impl(gate.record()));
  const Tensor cast = column.to_tensor({DType::float64});
  const Event passed = own.record();
  std::this_thread::sleep_for(20ms);
  EXPECT_FALSE(passed.done());
  runtime->resume(gate);
}

TEST_P(ExchangeStreamOrder, ACheckOnTheHostDoesNotWaitForThePromisedStream) {
  const Stream own{device};
  const Column column = upload(7, own, on_stream);
  column.to_tensor({DType::int16}).ready().synchronize();
  runtime->stall(own);
  EXPECT_TRUE(column.to_tensor({DType::int16}).ready().done());
  runtime->resume(own);
}

TEST_P(ExchangeStreamOrder, CastsOnAStalledStreamReuseOneBlock) {
  skip_when_checked();
  const Stream own{device};
  const Column column = upload(7, own, on_stream);
  column.to_tensor({DType::float64}).ready().synchronize();
  trim();
  runtime->stall(own);
  const auto first = read_and_drop(column.to_tensor({.copy = Copy::always}, own), own);
  std::set<const void*> addresses;
  for (int i = 0; i < 20; ++i) {
    DLManagedTensorVersioned* tensor = column.to_tensor({DType::float64}, own).to_dlpack({own});
    addresses.insert(tensor->dl_tensor.data);
    tensor->deleter(tensor);
  }
  runtime->resume(own);
  own.synchronize();
  EXPECT_EQ(addresses.size(), 1);
  EXPECT_TRUE(holds(first, 7));
}

NOCK_TEST_ON(ExchangeStreamOrder, late_work | kernels | pinned_memory);

class ExchangeStreamCapture : public ExchangeStreamRelease {};

TEST_P(ExchangeStreamCapture, ALoaderLeavesAnotherStreamsCaptureWhole) {
  skip_when_checked();
  const Stream own{device};
  const Stream captured{device};
  const Loader loader{device,
                      {.rows = rows, .shuffle = true, .stream = own, .release = Release::stream}};
  const auto run_a_pass = [&] {
    auto reader = loader.read(Reader<Batch>::of({batch_of({counting(8 * rows)})}));
    while (const auto batch = reader.next()) export_and_drop(batch->to_matrix());
  };
  run_a_pass();
  runtime->begin_capture(captured);
  EXPECT_NO_THROW(run_a_pass());
  EXPECT_TRUE(runtime->end_capture(captured));
}

TEST_P(ExchangeStreamCapture, NoFenceIsRecordedOnAStreamDuringItsCapture) {
  const Stream own{device};
  std::optional<Column> column = import(producers_memory(7), own, on_stream);
  read_and_drop(*column, own);
  own.synchronize();
  runtime->begin_capture(own);
  column.reset();
  std::this_thread::sleep_for(60ms);
  EXPECT_EQ(releases, 0);
  EXPECT_TRUE(runtime->end_capture(own));
  EXPECT_TRUE(is_returned_soon());
}

NOCK_TEST_ON(ExchangeStreamCapture, captures);

using ExchangeStreamScope = LeakChecked;

TEST_F(ExchangeStreamScope, AStreamThatHasGoneIsReportedOnceAndHarmsNoOtherCall) {
  const Device device = Device::named("sim");
  {
    const Stream stream{device};
    Exported exported;
    column_of(counting(8))
        .to(device, StreamRef{stream.native()}, on_stream)
        .export_to(nullptr, &exported.array);
  }
  trim();
  EXPECT_THAT(take_reported_errors(),
              testing::ElementsAre(testing::HasSubstr("is no stream of sim:0")));
}

}  // namespace
}  // namespace nock::test
