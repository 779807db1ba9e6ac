/// The kernels that the build embedded for CUDA, and which GPUs and drivers can load them.
#pragma once

#include <span>

#include "cuda/driver.hpp"
#include "gpu/modules.hpp"

namespace nock::detail::cuda {

std::span<const Module> kernel_modules() noexcept;
/// Returns the image of the module that has the variable `nock_sentinel`.
const void* sentinel_image() noexcept;

/// Throws `DeviceUnavailable` if the build has no code for that GPU. It needs no context.
void require_kernels_for(int ordinal);
/// Returns whether that GPU's code may be too new for the driver, which only loading it can tell.
bool kernels_may_be_too_new(int ordinal);
/// Throws `DeviceUnavailable`, with the likely cure, if `result` says that the driver refused the
/// kernels. A lost device and a lack of memory are left to the caller.
void throw_if_kernels_refused(CUresult result, int ordinal);

}  // namespace nock::detail::cuda
