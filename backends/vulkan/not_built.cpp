/// Stands in for the Vulkan backend in a build without Vulkan's headers.

#include "vulkan/vulkan_platform.hpp"

namespace nock::detail {

Platform& vulkan_platform() {
  throw DeviceUnavailable{
      "Vulkan is unavailable: this build of nock lacks it; build it again where Vulkan's headers "
      "are installed"};
}

}  // namespace nock::detail
