/// This header gives a test a CUDA context that nock did not make.
#pragma once

#include <cuda.h>
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <span>

namespace nock::test {

/// The context is on the first GPU, and holds one allocation.
class CudaContext {
 public:
  explicit CudaContext(std::span<const std::byte> contents) {
    CUcontext popped = nullptr;
    call<CUcontext*, CUctxCreateParams*, unsigned, CUdevice>("cuCtxCreate_v4", &context_, nullptr,
                                                             0, 0);
    call("cuMemAlloc_v2", &memory_, contents.size());
    call("cuMemcpyHtoD_v2", memory_, contents.data(), contents.size());
    call("cuCtxSynchronize");
    call("cuCtxPopCurrent_v2", &popped);
  }
  ~CudaContext() { call("cuCtxDestroy_v2", context_); }
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;

  [[nodiscard]] const void* memory() const { return memory_; }

 private:
  /// The tests must start without a driver, so they cannot link to it.
  template <class... Arguments>
  static void call(const char* name, Arguments... arguments) {
    static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
    const auto function = reinterpret_cast<CUresult (*)(Arguments...)>(dlsym(driver, name));
    ASSERT_NE(function, nullptr) << name;
    EXPECT_EQ(function(arguments...), CUDA_SUCCESS) << name;
  }

  CUcontext context_ = nullptr;
  void* memory_ = nullptr;
};

}  // namespace nock::test
