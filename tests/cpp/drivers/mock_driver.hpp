/// What the files of the mock driver share. "mock_driver.cpp" describes the mock.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstddef>

namespace mock {

inline constexpr std::size_t device_bytes = 1U << 30U;

/// Once a kernel has faulted, every wait returns this.
inline std::atomic<CUresult> fault = CUDA_SUCCESS;

template <class Out, class Value>
CUresult give(Out* out, Value value) {
  *out = static_cast<Out>(value);
  return CUDA_SUCCESS;
}

inline void* as_pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Returns the contents of a range, or null if the current GPU cannot reach all of it.
std::byte* contents(CUdeviceptr address, std::size_t size);
void add_mapping(CUdeviceptr address, std::size_t size, std::byte* bytes);
void remove_mapping(CUdeviceptr address);

}  // namespace mock
