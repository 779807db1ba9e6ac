#include "nock/dlpack_abi.h"
#include "support/fixture.hpp"

namespace nock::test {
namespace {

using Tensor = std::unique_ptr<DLManagedTensorVersioned, void (*)(DLManagedTensorVersioned*)>;

Tensor tensor_of(const Column& column, const TensorOptions& options = {}) {
  DLManagedTensorVersioned* tensor = column.to_dlpack(options);
  return {tensor, tensor->deleter};
}

class TensorExport : public OnDevice {};

TEST_P(TensorExport, ASliceIsSharedWithItsOffsetInThePointer) {
  const Column column = column_of(counting(10)).to(device);
  Exported exported;
  column.export_to(nullptr, &exported.array);
  const Tensor managed = tensor_of(column.slice(3, 5));
  const DLTensor& tensor = managed->dl_tensor;
  EXPECT_EQ(tensor.data, static_cast<const int64_t*>(exported.array.array.buffers[1]) + 3);
  EXPECT_EQ(tensor.byte_offset, 0);
  EXPECT_EQ(std::tuple(tensor.ndim, tensor.shape[0], tensor.strides[0]), std::tuple(1, 5, 1));
  EXPECT_EQ(std::tuple(tensor.dtype.code, tensor.dtype.bits), std::tuple(kDLInt, 64));
  EXPECT_EQ(tensor.device.device_type, device.type());
  EXPECT_EQ(managed->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
}

TEST_P(TensorExport, TheConsumersStreamWaitsAndTheHostDoesNot) {
  const Stream producer{device};
  const Stream consumer{device};
  runtime->stall(producer);
  const Column column = column_of(counting(512, 9)).to(pinned()).to(device, producer);
  const Tensor tensor = tensor_of(column, {.consumer = consumer});
  tensor_of(column, {.consumer = std::nullopt});
  EXPECT_EQ(stats().host_waits, before.host_waits);
  const auto seen = runtime->queue_read(consumer, tensor->dl_tensor.data, 4096);
  EXPECT_THROW(consumer.synchronize(50ms), Timeout);
  runtime->resume(producer);
  consumer.synchronize();
  EXPECT_TRUE(std::ranges::equal(seen, counting(512, 9).buffers[1]));
}

TEST_P(TensorExport, ACopyIsWritableAndElsewhere) {
  const Column column = column_of(counting(10)).to(device);
  const Tensor copy = tensor_of(column, {.copy = Copy::always});
  EXPECT_EQ(copy->flags, DLPACK_FLAG_BITMASK_IS_COPIED);
  EXPECT_NE(copy->dl_tensor.data, tensor_of(column)->dl_tensor.data);
}

TEST_P(TensorExport, NullsAndTextAreRefusedByName) {
  HostArray gaps = counting(3).named("fare");
  gaps.buffers[0] = bitmap({true, true, false});
  const Column column = column_of(gaps).to(device);
  EXPECT_THAT([&] { tensor_of(column); },
              throws<Unsupported>("column 'fare' cannot be a tensor: it has 1 null"));
  EXPECT_EQ(tensor_of(column.slice(0, 2))->dl_tensor.shape[0], 2);
  EXPECT_THAT([&] { tensor_of(column_of(strings({"a"}))); }, throws<Unsupported>("not numeric"));
}

NOCK_TEST_ON(TensorExport, late_work);

class TensorImport : public OnDevice {};

TEST_P(TensorImport, WithoutAStreamItFollowsTheLegacyDefaultStream) {
  const StreamRef legacy{static_cast<void*>(nullptr)};
  const Stream stalled{device};
  const Column source = column_of(counting(512, 9)).to(pinned());
  runtime->stall(stalled);
  const Column late = source.to(device, stalled);
  const Column imported = Column::from_dlpack(late.to_dlpack({.consumer = legacy}));
  EXPECT_EQ(stats().host_waits, before.host_waits);
  EXPECT_THROW(imported.synchronize(50ms), Timeout);
  runtime->resume(stalled);
  EXPECT_EQ(consume(imported), read_rows(counting(512, 9)));
}

NOCK_TEST_ON(TensorImport, late_work | kernels);

}  // namespace
}  // namespace nock::test
