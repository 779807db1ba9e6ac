/// Lists the HIP functions that nock calls, and binds them at run time.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*): HIP's own switches
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
// NOLINTEND(bugprone-reserved-identifier, cert-dcl*)
#include <hip/hip_runtime_api.h>

#include <string>

#include "gpu/shared_library.hpp"

#define NOCK_HIP_FUNCTIONS(X)           \
  X(hipRuntimeGetVersion)               \
  X(hipGetErrorName)                    \
  X(hipGetLastError)                    \
  X(hipGetDeviceCount)                  \
  X(hipGetDevice)                       \
  X(hipSetDevice)                       \
  X(hipDeviceGetName)                   \
  X(hipDeviceTotalMem)                  \
  X(hipDeviceSynchronize)               \
  X(hipThreadExchangeStreamCaptureMode) \
  X(hipMalloc)                          \
  X(hipFree)                            \
  X(hipHostMalloc)                      \
  X(hipHostFree)                        \
  X(hipPointerGetAttributes)            \
  X(hipMemGetAddressRange)              \
  X(hipMemcpyAsync)                     \
  X(hipStreamCreateWithFlags)           \
  X(hipStreamDestroy)                   \
  X(hipStreamIsCapturing)               \
  X(hipStreamWaitEvent)                 \
  X(hipEventCreateWithFlags)            \
  X(hipEventDestroy)                    \
  X(hipEventRecord)                     \
  X(hipEventQuery)                      \
  X(hipModuleLoadData)                  \
  X(hipModuleGetFunction)               \
  X(hipModuleLaunchKernel)

namespace nock::detail::rocm {

/// The HIP runtime, of the major version whose headers nock was built with.
// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): its loader sets every function
struct Hip {
  NOCK_HIP_FUNCTIONS(NOCK_DECLARE_FUNCTION)

  /// Returns the loaded runtime. Throws `DeviceUnavailable`, saying why, if it is missing or has no
  /// GPU.
  static const Hip& get();
  /// Returns whether the runtime sees a GPU, even if `get` throws.
  static bool has_gpu();

  /// Returns text such as "hipErrorInvalidValue (1)".
  [[nodiscard]] std::string describe(hipError_t result) const;
  /// Clears the thread's last error, which another library's `hipGetLastError` would otherwise see.
  void forget_error() const noexcept { static_cast<void>(hipGetLastError()); }

  int device_count = 0;
  int version = 0;
};

/// Formats HIP's version number as text such as "5.2".
std::string version_text(int version);

}  // namespace nock::detail::rocm
