/// The kernels that make tensors of columns, and columns of tensors.
#include "gpu/define_kernel.cuh"

NOCK_KERNELS_tensor(NOCK_DEFINE_KERNEL)
