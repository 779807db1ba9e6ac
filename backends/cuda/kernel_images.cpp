#include "cuda/kernel_images.hpp"

NOCK_EMBED_MODULES(fatbin);

namespace nock::detail::cuda {

std::span<const Module> kernel_modules() noexcept { return fatbin_modules; }

const void* sentinel_image() noexcept { return &nock_copy_fatbin; }

}  // namespace nock::detail::cuda
