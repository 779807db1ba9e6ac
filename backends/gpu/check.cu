/// The kernels that check an array's contents, and checked memory.
#include "gpu/define_kernel.cuh"

NOCK_KERNELS_check(NOCK_DEFINE_KERNEL)
