/// This file uses cuda.hpp and the headers in nock/cuda, and the calls elsewhere that need a GPU.
#define NOCK_DEFINE_CUDA_CHECK

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <array>

#include "nock/audit.hpp"
#include "nock/cuda.hpp"
#include "nock/cuda/check.hpp"
#include "nock/cuda/launch.hpp"
#include "surface.hpp"

namespace surface {
namespace {

using namespace nock;
using namespace std::chrono_literals;

NOCK_ANYWHERE int plus(int left, int right) { return left + right; }

__global__ void add(DeviceSpan<int> values, int amount) {
  if (!values.empty() && values.data() && threadIdx.x < values.size())
    values[threadIdx.x] = plus(values[threadIdx.x], amount);
}

void use_checks() {
  for (const CallContext& each :
       {CallContext{}, CallContext{.operation = {}, .buffer = {}, .bytes = {}}}) {
    same(each.operation, std::string_view{});
    same(each.buffer, std::string_view{});
    same(each.bytes, std::optional<std::size_t>{});
  }
  NOCK_CHECK(cudaSuccess);
  NOCK_CHECK(CUDA_SUCCESS, {.operation = "nothing"});
  NOCK_CHECK(Status{});
  NOCK_CHECK_OR_EXIT(cudaSuccess);
  CUDA_CHECK(cudaSuccess);
  const Status failed = NOCK_STATUS(cudaErrorMemoryAllocation, {.buffer = "b", .bytes = 8});
  same(failed.error()->code(), ErrorCode::out_of_memory);
  expect(peek_last_error().ok() && peek_last_error(somewhere).ok());
  expect(take_last_error().ok() && take_last_error(somewhere).ok());
}

void use_launch_config(const Stream& stream) {
  auto* const native = static_cast<cudaStream_t>(stream.native());
  same(CudaStream{}.handle, cudaStreamLegacy);
  same(CudaStream{native}.handle, native);
  same(StreamRef{native}.native(), stream.native());
  const LaunchConfig config{.grid = dim3{2, 3, 4}, .block = 5, .shared = 6, .stream = stream};
  const LaunchConfig::Extent& grid = config.grid;
  same(grid.x, 2LL);
  same(grid.y, 3U);
  same(grid.z, 4U);
  same(config.block.dims().x, 5U);
  const LaunchConfig::Bytes& shared = config.shared;
  same(shared.count, 6LL);
  same(config.stream.handle, native);
  same(LaunchConfig{1, 1}.shared.count, 0LL);
}

void use_launches(const Stream& stream) {
  DeviceBuffer<int> values{2};
  copy(values, std::array{1, 2});
  NOCK_LAUNCH(add, {1, 2, 0, stream}, values.span(), 10);
  CUfunction function = nullptr;
  NOCK_CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(add)));
  const Status launched = NOCK_LAUNCH_STATUS(function, {1, 2, 0, stream}, values.span(), 100);
  expect(launched.ok());

  cudaEvent_t event = nullptr;
  NOCK_CHECK(cudaEventCreate(&event));
  NOCK_CHECK(cudaEventRecord(event, CudaStream{stream}.handle));
  expect(finish_event(event).ok() && finish_event(event, 60s, somewhere).ok());
  NOCK_CHECK(cudaEventDestroy(event));
  expect(finish_stream(stream).ok() && finish_stream(stream, 60s, somewhere).ok());
  expect(finish_device().ok() && finish_device(60s, somewhere).ok());
  expect(compare(values, std::array{111, 112}).equal());

  const std::array<__half, 1> halves{1.0F};
  const std::array<__nv_bfloat16, 1> brain_floats{1.0F};
  expect(compare(halves, halves).equal() && compare(brain_floats, brain_floats).equal());
  deallocate(allocate(8));
}

void use_audit() {
  try {
    Audit{}.finish().assert_zero_copy();
    Audit{}.finish(60s).assert_zero_copy();
  } catch (const Unsupported& error) {
    expect(std::string_view{error.what()}.find("CUPTI") != std::string_view::npos);
  }
}

}  // namespace

void use_cuda() {
  const Stream stream{Device::named("cuda")};
  use_checks();
  use_launch_config(stream);
  use_launches(stream);
  use_audit();
}

}  // namespace surface
