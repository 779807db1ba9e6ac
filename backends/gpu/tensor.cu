/// Defines the kernels that convert between columns and tensors.
#include "gpu/define_kernel.cuh"

NOCK_KERNELS_tensor(NOCK_DEFINE_KERNEL)
