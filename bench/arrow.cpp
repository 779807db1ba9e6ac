/// Times uploads, downloads and exchanges in Arrow C++, for comparison with nock's.
#include <arrow/api.h>
#include <arrow/c/bridge.h>
#include <arrow/gpu/cuda_api.h>

#include "tables.hpp"
#include "timing.hpp"

namespace nock::bench {
namespace {

std::shared_ptr<arrow::cuda::CudaDevice> gpu() {
  static const auto device = arrow::cuda::CudaDevice::Make(0).ValueOrDie();
  return device;
}

std::shared_ptr<arrow::RecordBatch> imported(const Table& table) {
  ArrowSchema schema{};
  ArrowArray array{};
  table.export_to(&schema, &array);
  return arrow::ImportRecordBatch(&array, &schema).ValueOrDie();
}

Operation exchange(const Shape& shape) {
  const Table table{shape, 1};
  return [batch = imported(table)->CopyTo(gpu()->default_memory_manager()).ValueOrDie()](
             std::size_t /*turn*/) {
    ArrowSchema schema{};
    ArrowDeviceArray array{};
    if (const auto status = arrow::ExportDeviceRecordBatch(*batch, nullptr, &array, &schema);
        !status.ok())
      status.Abort();
    const auto again = arrow::ImportDeviceRecordBatch(&array, &schema).ValueOrDie();
  };
}

Operation copy(const Shape& shape, bool up, bool sliced = false) {
  arrow::RecordBatchVector sources;
  for (const Table& table : rotation(shape)) sources.push_back(imported(table));
  const auto context = gpu()->GetContext().ValueOrDie();
  const auto device_memory = gpu()->default_memory_manager();
  if (!up) sources = {sources.front()->CopyTo(device_memory).ValueOrDie()};
  return [=](std::size_t turn) {
    auto source = sources[turn % sources.size()];
    if (sliced) source = source->Slice(slice_offset(turn), slice_rows);
    const auto copied =
        source->CopyTo(up ? device_memory : arrow::default_cpu_memory_manager()).ValueOrDie();
    if (const auto status = context->Synchronize(); !status.ok()) status.Abort();
  };
}

}  // namespace
}  // namespace nock::bench

int main(int argc, char** argv) {
  using namespace nock::bench;
  for (const Shape& shape : {small, medium, wide, large}) {
    measure("upload " + shape.name, "Arrow C++", [=] { return copy(shape, true); });
    if (shape.name == small.name) continue;
    measure("download " + shape.name, "Arrow C++", [=] { return copy(shape, false); });
  }
  measure(slice_name, "Arrow C++", [] { return copy(large, true, true); });
  for (const Shape& shape : exchanged())
    measure("exchange " + shape.name, "Arrow C++", [=] { return exchange(shape); });
  return run_all(argc, argv);
}
