/// The kernels that move and reshape buffers.
#include "gpu/define_kernel.cuh"

NOCK_KERNELS_copy(NOCK_DEFINE_KERNEL)

    /// Its address tells whether the context is still there. An allocation would count as a leak.
    extern "C" {
  __device__ char nock_sentinel;
}
