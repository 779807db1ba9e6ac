/// Defines the kernels that move and reshape buffers.
#include "gpu/define_kernel.cuh"

/// The CUDA backend looks up this variable's address to tell whether the context still exists. An
/// allocation would serve too, but would count as a leak.
extern "C" {
__device__ char nock_sentinel;
}

NOCK_KERNELS_copy(NOCK_DEFINE_KERNEL)
