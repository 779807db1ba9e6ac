/// Defines the kernels that turn values into codes, and that combine validity bitmaps.
#include "gpu/define_kernel.cuh"

NOCK_KERNELS_encode(NOCK_DEFINE_KERNEL)
