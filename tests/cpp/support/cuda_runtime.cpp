#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "support/fixture.hpp"
#include "support/kernels.hpp"
#include "support/runtime.hpp"

namespace nock::test {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
}

cudaStream_t native(const Stream& stream) { return static_cast<cudaStream_t>(stream.native()); }

/// Uses the CUDA runtime API, and none of nock's backend.
class CudaRuntime final : public Runtime {
 public:
  CudaRuntime() = default;
  CudaRuntime(const CudaRuntime&) = delete;
  CudaRuntime& operator=(const CudaRuntime&) = delete;
  ~CudaRuntime() override {
    for (const auto& [stream, flag] : flags_) std::atomic_ref{* flag} = 1;
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  }

  void stall(const Stream& stream) override {
    skip_under_sanitizer();
    int* flag = new (take(sizeof(int)).data()) int{0};
    flags_[stream.native()] = flag;
    check(launch_stall(native(stream), flag));
  }
  void resume(const Stream& stream) override { std::atomic_ref{*flags_.at(stream.native())} = 1; }

  void queue_wait(const Stream& stream, const void* sync_event) override {
    if (!sync_event) return;
    check(cudaStreamWaitEvent(native(stream), *static_cast<const cudaEvent_t*>(sync_event)));
  }
  std::span<const std::byte> queue_read(const Stream& stream, const void* address,
                                        std::size_t bytes) override {
    const auto out = take(bytes);
    check(cudaMemcpyAsync(out.data(), address, bytes, cudaMemcpyDefault, native(stream)));
    return out;
  }
  void queue_write(const Stream& stream, const void* address,
                   std::span<const std::byte> bytes) override {
    const auto pinned = take(bytes.size());
    std::ranges::copy(bytes, pinned.begin());
    check(cudaMemcpyAsync(const_cast<void*>(address), pinned.data(), bytes.size(),
                          cudaMemcpyDefault, native(stream)));
  }
  void begin_capture(const Stream& stream) override {
    check(cudaStreamBeginCapture(native(stream), cudaStreamCaptureModeGlobal));
  }
  bool end_capture(const Stream& stream) override {
    cudaGraph_t graph = nullptr;
    const bool is_whole = cudaStreamEndCapture(native(stream), &graph) == cudaSuccess;
    if (is_whole) check(cudaGraphDestroy(graph));
    std::ignore = cudaGetLastError();
    return is_whole;
  }

 private:
  static constexpr std::size_t arena_bytes = 128 << 20;

  /// Pinning can wait for the device, so it happens once, before anything is stalled.
  std::span<std::byte> take(std::size_t bytes) {
    static const auto arena = [] {
      void* memory = nullptr;
      check(cudaMallocHost(&memory, arena_bytes));
      return std::shared_ptr<std::byte>{static_cast<std::byte*>(memory), cudaFreeHost};
    }();
    const std::size_t at = std::exchange(used_, used_ + ((bytes + 63) / 64 * 64));
    if (used_ > arena_bytes) throw std::length_error{"the test reads too much"};
    return {arena.get() + at, bytes};
  }

  std::size_t used_ = 0;
  std::map<void*, int*> flags_;
};

}  // namespace

std::unique_ptr<Runtime> cuda_runtime() { return std::make_unique<CudaRuntime>(); }

}  // namespace nock::test
