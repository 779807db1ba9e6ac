/// Lists the CUDA driver functions that nock calls, and binds them at run time.
#pragma once

#include <cuda.h>

#include <string>

#include "gpu/shared_library.hpp"

#define NOCK_DRIVER_FUNCTIONS(X)       \
  X(cuInit)                            \
  X(cuGetErrorName)                    \
  X(cuGetErrorString)                  \
  X(cuDeviceGet)                       \
  X(cuDriverGetVersion)                \
  X(cuDeviceGetName)                   \
  X(cuDeviceGetAttribute)              \
  X(cuDeviceGetCount)                  \
  X(cuDeviceGetUuid)                   \
  X(cuDeviceCanAccessPeer)             \
  X(cuDeviceTotalMem)                  \
  X(cuDevicePrimaryCtxRetain)          \
  X(cuCtxGetCurrent)                   \
  X(cuCtxGetDevice)                    \
  X(cuCtxSetCurrent)                   \
  X(cuCtxPushCurrent)                  \
  X(cuCtxPopCurrent)                   \
  X(cuCtxEnablePeerAccess)             \
  X(cuCtxRecordEvent)                  \
  X(cuThreadExchangeStreamCaptureMode) \
  X(cuMemAlloc)                        \
  X(cuMemAllocManaged)                 \
  X(cuMemFree)                         \
  X(cuMemHostAlloc)                    \
  X(cuMemFreeHost)                     \
  X(cuMemGetAllocationGranularity)     \
  X(cuMemAddressReserve)               \
  X(cuMemAddressFree)                  \
  X(cuMemCreate)                       \
  X(cuMemRelease)                      \
  X(cuMemMap)                          \
  X(cuMemUnmap)                        \
  X(cuMemSetAccess)                    \
  X(cuMemcpyAsync)                     \
  X(cuPointerGetAttributes)            \
  X(cuStreamCreate)                    \
  X(cuStreamDestroy)                   \
  X(cuStreamGetCtx)                    \
  X(cuStreamGetFlags)                  \
  X(cuStreamGetId)                     \
  X(cuStreamQuery)                     \
  X(cuStreamIsCapturing)               \
  X(cuStreamWaitEvent)                 \
  X(cuEventCreate)                     \
  X(cuEventDestroy)                    \
  X(cuEventQuery)                      \
  X(cuEventRecord)                     \
  X(cuIpcGetMemHandle)                 \
  X(cuIpcOpenMemHandle)                \
  X(cuIpcCloseMemHandle)               \
  X(cuIpcGetEventHandle)               \
  X(cuIpcOpenEventHandle)              \
  X(cuModuleLoadData)                  \
  X(cuModuleGetFunction)               \
  X(cuModuleGetGlobal)                 \
  X(cuLaunchKernel)

namespace nock::detail::cuda {

/// The CUDA driver, loaded at run time so that one binary works with and without it.
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): its loader sets every function
struct Driver {
  NOCK_DRIVER_FUNCTIONS(NOCK_DECLARE_FUNCTION)

  /// Returns the driver, loaded and initialised. Throws `DeviceUnavailable`, saying why, if it
  /// cannot.
  static const Driver& get();

  /// Returns text such as "CUDA_ERROR_INVALID_VALUE (1): invalid argument".
  [[nodiscard]] std::string describe(CUresult result) const;

  /// Returns false for a handle that is not a stream, and leaves the next call on it to report
  /// that.
  [[nodiscard]] bool is_capturing(CUstream stream) const noexcept;

  int device_count = 0;
};

/// Returns whether the context is unusable after this result.
bool is_fatal(CUresult result) noexcept;

}  // namespace nock::detail::cuda
