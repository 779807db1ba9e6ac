/// This header declares the tests' own CUDA kernels.
#pragma once

#include <cuda_runtime_api.h>

namespace nock::test {

/// Spins until the flag in pinned memory is set, or for five seconds at most.
cudaError_t launch_stall(cudaStream_t stream, const volatile int* released);
/// This kernel writes 1.
extern void (*const write_one)(int* address);

}  // namespace nock::test
