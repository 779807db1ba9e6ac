/// Defines the kernel that turns values into codes.
#include "gpu/define_kernel.cuh"

NOCK_KERNELS_encode(NOCK_DEFINE_KERNEL)
