/// Defines the kernels that validate an array's contents and inspect checked memory.
#include "gpu/define_kernel.cuh"

NOCK_KERNELS_check(NOCK_DEFINE_KERNEL)
