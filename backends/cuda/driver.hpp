/// Lists the CUDA driver functions that nock calls, and binds them at run time.
#pragma once

#include <cuda.h>

#include <string>

#include "gpu/shared_library.hpp"
#include "nock/error.hpp"

// Every CUDA 12 driver has these, under the names that cuda.h of CUDA 12 or 13 gives them.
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
  X(cuDevicePrimaryCtxRelease)         \
  X(cuCtxGetCurrent)                   \
  X(cuCtxGetDevice)                    \
  X(cuCtxSetCurrent)                   \
  X(cuCtxPushCurrent)                  \
  X(cuCtxPopCurrent)                   \
  X(cuCtxEnablePeerAccess)             \
  X(cuCtxSynchronize)                  \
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
  X(cuStreamSynchronize)               \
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

// nock does without these if the driver lacks one.
#define NOCK_DRIVER_POOL_FUNCTIONS(X) \
  X(cuMemPoolCreate)                  \
  X(cuMemPoolDestroy)                 \
  X(cuMemPoolSetAccess)               \
  X(cuMemPoolTrimTo)                  \
  X(cuMemAllocFromPoolAsync)          \
  X(cuMemFreeAsync)

namespace nock::detail::cuda {

/// The CUDA driver, loaded at run time so that one binary works with and without it.
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): its loader sets every function
struct Driver {
  NOCK_DRIVER_FUNCTIONS(NOCK_DECLARE_FUNCTION)
  NOCK_DRIVER_POOL_FUNCTIONS(NOCK_DECLARE_FUNCTION)
  /// This is null before CUDA 12.5.
  NOCK_DECLARE_FUNCTION(cuCtxRecordEvent)

  /// Returns the driver, loaded and initialised. Throws `DeviceUnavailable`, saying why, if it
  /// cannot.
  static const Driver& get();
  /// Returns false if there is no driver, or if it finds no GPU. A driver that fails in another way
  /// is taken to have one.
  static bool has_gpu();

  /// Throws if a call that belongs to no backend has failed.
  void check(CUresult result, const char* operation, SourceLine where = SourceLine::here()) const;
  [[nodiscard]] CUdevice device(int ordinal) const;
  [[nodiscard]] int attribute(CUdevice_attribute which, int ordinal) const;

  /// Returns text such as "CUDA_ERROR_INVALID_VALUE (1): invalid argument".
  [[nodiscard]] std::string describe(CUresult result) const;

  /// Returns false for a handle that is not a stream, and leaves the next call on it to report
  /// that.
  [[nodiscard]] bool is_capturing(CUstream stream) const noexcept;

  int device_count = 0;
  int version = 0;
  /// Whether the driver has all of `NOCK_DRIVER_POOL_FUNCTIONS`.
  bool has_pools = false;
};

/// Formats CUDA's version number as text such as "12.4".
std::string version_text(int version);

/// Returns whether the context is unusable after this result.
bool is_fatal(CUresult result) noexcept;

}  // namespace nock::detail::cuda
