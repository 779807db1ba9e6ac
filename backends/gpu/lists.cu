/// Defines the kernels that measure and pad lists.
#include "gpu/define_kernel.cuh"

NOCK_KERNELS_lists(NOCK_DEFINE_KERNEL)
