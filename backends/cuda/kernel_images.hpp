/// The kernels that the build embedded for CUDA.
#pragma once

#include <span>

#include "gpu/modules.hpp"

namespace nock::detail::cuda {

std::span<const Module> kernel_modules() noexcept;
/// Returns the image of the module that has the variable `nock_sentinel`.
const void* sentinel_image() noexcept;

}  // namespace nock::detail::cuda
