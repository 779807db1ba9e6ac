/// Replaces the library's kernels with the two families that write and check canaries, which are
/// all that `nock run` launches.
#include "cuda/kernel_images.hpp"

NOCK_EMBED_FAMILY(copy, fatbin)
NOCK_EMBED_FAMILY(check, fatbin)

namespace nock::detail::cuda {

std::span<const Module> kernel_modules() noexcept {
  static constexpr std::array modules{NOCK_MODULE(copy, fatbin) NOCK_MODULE(check, fatbin)};
  return modules;
}

const void* sentinel_image() noexcept { return &nock_copy_fatbin; }

}  // namespace nock::detail::cuda
