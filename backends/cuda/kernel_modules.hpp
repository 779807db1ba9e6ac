/// Tells which GPUs and drivers can load the kernels that the build embedded for CUDA.
#pragma once

#include "cuda/driver.hpp"

namespace nock::detail::cuda {

/// Throws `DeviceUnavailable` if the build has no code for that GPU. It needs no context.
void require_kernels_for(int ordinal);
/// Returns whether that GPU's code may be too new for the driver, which only loading it can tell.
bool kernels_may_be_too_new(int ordinal);
/// Throws `DeviceUnavailable`, with the likely cure, if `result` says that the driver refused the
/// kernels. A lost device and a lack of memory are left to the caller.
void throw_if_kernels_refused(CUresult result, int ordinal);

}  // namespace nock::detail::cuda
