/// Batches pass both ways with Arrow C++'s CUDA build, where that is installed.
#include <arrow/api.h>
#include <arrow/c/bridge.h>
#include <arrow/gpu/cuda_api.h>
#include <arrow/json/from_string.h>
#include <arrow/util/async_generator.h>
#include <arrow/util/thread_pool.h>

#include <future>

#include "support/fixture.hpp"

namespace nock::test {
namespace {

std::shared_ptr<arrow::RecordBatch> sample() {
  const auto array = [](const auto& type, const char* json) {
    return arrow::json::ArrayFromJSONString(type, json).ValueOrDie();
  };
  const arrow::ArrayVector columns{
      array(arrow::int64(), "[1, null, 3]"), array(arrow::utf8(), R"(["a", "bc", null])"),
      array(arrow::utf8_view(), R"(["longer than twelve", null, "short"])"),
      array(arrow::list(arrow::boolean()), "[[true], [], [false, null]]"),
      array(arrow::dictionary(arrow::int8(), arrow::utf8()), R"(["x", "y", "x"])")};
  arrow::FieldVector fields;
  for (const auto& column : columns)
    fields.push_back(arrow::field(column->type()->name(), column->type()));
  return arrow::RecordBatch::Make(arrow::schema(fields), 3, columns);
}

class ArrowPeer : public OnDevice {
 protected:
  static Batch to_nock(const arrow::RecordBatch& batch) {
    Exported exported;
    EXPECT_TRUE(
        arrow::ExportDeviceRecordBatch(batch, nullptr, &exported.array, &exported.schema).ok());
    return exported.import<Batch>();
  }
  static std::shared_ptr<arrow::RecordBatch> to_arrow(const Batch& batch) {
    // It reads string offsets before it looks at the event.
    Exported exported;
    batch.offer({.waits_on_events = false}).export_to(&exported.schema, &exported.array);
    return arrow::ImportDeviceRecordBatch(&exported.array, &exported.schema).ValueOrDie();
  }
  static std::shared_ptr<arrow::MemoryManager> gpu() {
    return arrow::cuda::CudaDevice::Make(0).ValueOrDie()->default_memory_manager();
  }
};

TEST_P(ArrowPeer, NockReadsArrowsDeviceBatchInPlace) {
  const auto theirs = sample()->CopyTo(gpu()).ValueOrDie();
  const Batch ours =
      to_nock(*theirs).to(device, {}, {.copy = Copy::never, .validate = Validate::full});
  Exported exported;
  ours.export_to(nullptr, &exported.array);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(exported.array.array.children[0]->buffers[1]),
            theirs->column_data(0)->buffers[1]->address());
  EXPECT_TRUE(to_arrow(ours.to(Device::cpu()))->Equals(*sample()));
}

TEST_P(ArrowPeer, ArrowReadsNocksDeviceBatchWholeSlicedAndEmpty) {
  const Batch ours = to_nock(*sample()).to(device);
  for (const auto& [offset, length] : {std::pair{0, 3}, {1, 2}, {3, 0}}) {
    for (const Copy copy : {Copy::never, Copy::always}) {
      const auto theirs = to_arrow(ours.slice(offset, length).to({}, {}, {copy}));
      const auto back = theirs->CopyTo(arrow::default_cpu_memory_manager()).ValueOrDie();
      EXPECT_TRUE(back->Equals(*sample()->Slice(offset, length))) << offset;
    }
  }
}

TEST_P(ArrowPeer, AsyncStreamsRunBothWays) {
  Receiver receiver{2};
  auto generator = arrow::MakeVectorGenerator(arrow::RecordBatchVector(5, sample()));
  auto produced = std::async(std::launch::async, [&, handler = receiver.handler()] {
    return arrow::ExportAsyncRecordBatchReader(sample()->schema(), generator,
                                               arrow::DeviceAllocationType::kCPU, handler)
        .status();
  });
  auto reader = receiver.reader(10s, device);

  ArrowAsyncDeviceStreamHandler handler{};
  const auto theirs =
      arrow::CreateAsyncDeviceStreamHandler(&handler, arrow::internal::GetCpuThreadPool(), 2);
  const auto served =
      std::async(std::launch::async, [&] { std::move(reader).serve(&handler, {false}); });
  const auto batches =
      arrow::CollectAsyncGenerator(theirs.result().ValueOrDie().generator).result().ValueOrDie();
  served.wait();
  EXPECT_TRUE(produced.get().ok());
  ASSERT_EQ(batches.size(), 5);
  EXPECT_TRUE(batches[4]
                  .batch->CopyTo(arrow::default_cpu_memory_manager())
                  .ValueOrDie()
                  ->Equals(*sample()));
}

NOCK_TEST_ON(ArrowPeer, cuda_interop);

}  // namespace
}  // namespace nock::test
