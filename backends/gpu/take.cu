/// Defines the kernels that take rows.
#include "gpu/define_kernel.cuh"

NOCK_KERNELS_take(NOCK_DEFINE_KERNEL)
