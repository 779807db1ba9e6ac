#pragma once

#include <cuda.h>

#include <string>

// cuda.h turns some of these names into versioned ones, in the members and the lookups alike.
#define NOCK_DRIVER_FUNCTIONS(X)       \
  X(cuInit)                            \
  X(cuGetErrorName)                    \
  X(cuGetErrorString)                  \
  X(cuDeviceGet)                       \
  X(cuDeviceGetCount)                  \
  X(cuDeviceTotalMem)                  \
  X(cuDevicePrimaryCtxRetain)          \
  X(cuCtxGetCurrent)                   \
  X(cuCtxGetDevice)                    \
  X(cuCtxPushCurrent)                  \
  X(cuCtxPopCurrent)                   \
  X(cuCtxRecordEvent)                  \
  X(cuThreadExchangeStreamCaptureMode) \
  X(cuMemAlloc)                        \
  X(cuMemAllocManaged)                 \
  X(cuMemFree)                         \
  X(cuMemHostAlloc)                    \
  X(cuMemFreeHost)                     \
  X(cuMemcpyAsync)                     \
  X(cuPointerGetAttributes)            \
  X(cuStreamCreate)                    \
  X(cuStreamDestroy)                   \
  X(cuStreamGetFlags)                  \
  X(cuStreamIsCapturing)               \
  X(cuStreamWaitEvent)                 \
  X(cuEventCreate)                     \
  X(cuEventDestroy)                    \
  X(cuEventQuery)                      \
  X(cuEventRecord)                     \
  X(cuModuleLoadData)                  \
  X(cuModuleGetFunction)               \
  X(cuLaunchKernel)

namespace nock::detail::cuda {

/// The CUDA driver, loaded at run time so that one binary works with and without it.
struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define NOCK_DECLARE(function) decltype(&::function) function = nullptr;
  NOCK_DRIVER_FUNCTIONS(NOCK_DECLARE)
#undef NOCK_DECLARE

  /// Loaded and initialised, or else throws `DeviceUnavailable`, saying why.
  static const Driver& get();

  /// "CUDA_ERROR_INVALID_VALUE (1): invalid argument"
  [[nodiscard]] std::string describe(CUresult result) const;

  int device_count = 0;
};

/// Whether the context is beyond use after this result.
bool is_fatal(CUresult result) noexcept;

}  // namespace nock::detail::cuda
