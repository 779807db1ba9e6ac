/// Defines the kernels that compute a prefix sum.
#include "gpu/define_kernel.cuh"

NOCK_KERNELS_scan(NOCK_DEFINE_KERNEL)
