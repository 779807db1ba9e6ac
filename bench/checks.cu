/// Measures what the checks cost: a launch, an allocation, and a kernel loop in each checked mode.
#include <iostream>
#include <memory>
#include <nock/cuda.hpp>
#include <nock/memory.hpp>

#include "timing.hpp"

namespace nock::bench {
namespace {

constexpr int calls = 1000;

__global__ void nothing(int* /*unused*/) {}

__global__ void scale(float4* values, std::size_t count) {
  const std::size_t i = (std::size_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  if (i >= count) return;
  const float4 old = values[i];
  values[i] = {old.y * 0.5F, old.z + 1, old.w, old.x};
}

__global__ void start(float4* values, std::size_t count) {
  const std::size_t i = (std::size_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  if (i < count) values[i] = make_float4(static_cast<float>(i), 1, 2, 3);
}

/// Prepares an operation that runs `call(stream)` `calls` times, and then waits once.
template <class Call>
std::function<Operation()> repeated(Call call) {
  return [call] {
    return [call, stream = Stream{Device::named("cuda")}](std::size_t /*turn*/) {
      for (int i = 0; i < calls; ++i) call(stream);
      NOCK_CHECK(cudaStreamSynchronize(CudaStream{stream}.handle));
    };
  };
}

void measure_launches() {
  const auto bare = [](const Stream& stream) {
    nothing<<<1, 32, 0, CudaStream{stream}.handle>>>(nullptr);
  };
  const auto checked = [](const Stream& stream) {
    NOCK_LAUNCH(nothing, {1, 32, 0, stream}, nullptr);
  };
  measure_in_turns("1,000 launches", {"bare", "nock"}, {repeated(bare), repeated(checked)});
}

void measure_allocations() {
  constexpr std::size_t bytes = 4 << 20;
  const std::string work = "1,000 allocations and frees of 4 MiB";
  measure(work, "bare", [] {
    cudaMemPool_t pool = nullptr;
    std::uint64_t retained = UINT64_MAX;
    NOCK_CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    NOCK_CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &retained));
    return repeated([](const Stream& stream) {
      void* memory = nullptr;
      NOCK_CHECK(cudaMallocAsync(&memory, bytes, CudaStream{stream}.handle));
      NOCK_CHECK(cudaFreeAsync(memory, CudaStream{stream}.handle));
    })();
  });
  measure(work, "nock", repeated([](const Stream& stream) {
            const DeviceBuffer<std::byte> buffer{bytes, {.stream = stream}};
          }));
  measure(work, "any stream",
          repeated([](const Stream&) { const DeviceBuffer<std::byte> buffer{bytes}; }));
}

constexpr std::size_t vectors = (std::size_t{1} << 30U) / sizeof(float4);

void run_kernels(DeviceBuffer<float4>& values, const Stream& stream) {
  NOCK_LAUNCH(start, {vectors / 256, 256, 0, stream}, values.data(), vectors);
  for (int i = 1; i < 20; ++i) {
    NOCK_LAUNCH(scale, {vectors / 256, 256, 0, stream}, values.data(), vectors);
  }
  NOCK_CHECK(finish_stream(stream));
}

Stream start_in(memcheck::Mode mode) {
  memcheck::set_mode(memcheck::Mode::off);
  trim();
  memcheck::set_mode(mode);
  return Stream{Device::named("cuda")};
}

void measure_loops(memcheck::Mode mode) {
  measure("20 kernels over 1 GiB", name(mode), [=]() -> Operation {
    const Stream stream = start_in(mode);
    const auto values = std::make_shared<DeviceBuffer<float4>>(vectors);
    return [=](std::size_t /*turn*/) { run_kernels(*values, stream); };
  });
  measure("20 kernels over 1 GiB, allocated and freed", name(mode), [=]() -> Operation {
    return [stream = start_in(mode)](std::size_t /*turn*/) {
      DeviceBuffer<float4> values{vectors, {.stream = stream}};
      run_kernels(values, stream);
    };
  });
}

}  // namespace
}  // namespace nock::bench

int main(int argc, char** argv) try {
  using namespace nock::bench;
  using nock::memcheck::Mode;
  std::vector modes{Mode::sanitizer};
  if (nock::memcheck::mode() != Mode::sanitizer) {
    measure_launches();
    measure_allocations();
    modes = {Mode::off, Mode::guard, Mode::canary};
  }
  for (const Mode mode : modes) measure_loops(mode);
  return run_all(argc, argv);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
