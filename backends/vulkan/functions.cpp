#include "vulkan/functions.hpp"

#include "base/strings.hpp"

namespace nock::detail::vk {
namespace {

const char* name_of(VkResult result) noexcept {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "VK_ERROR_OUT_OF_HOST_MEMORY";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "VK_ERROR_OUT_OF_DEVICE_MEMORY";
    case VK_ERROR_INITIALIZATION_FAILED: return "VK_ERROR_INITIALIZATION_FAILED";
    case VK_ERROR_DEVICE_LOST: return "VK_ERROR_DEVICE_LOST";
    case VK_ERROR_MEMORY_MAP_FAILED: return "VK_ERROR_MEMORY_MAP_FAILED";
    case VK_ERROR_LAYER_NOT_PRESENT: return "VK_ERROR_LAYER_NOT_PRESENT";
    case VK_ERROR_FEATURE_NOT_PRESENT: return "VK_ERROR_FEATURE_NOT_PRESENT";
    case VK_ERROR_INCOMPATIBLE_DRIVER: return "VK_ERROR_INCOMPATIBLE_DRIVER";
    case VK_ERROR_TOO_MANY_OBJECTS: return "VK_ERROR_TOO_MANY_OBJECTS";
    default: return "a Vulkan error";
  }
}

}  // namespace

Functions::Functions(PFN_vkGetInstanceProcAddr get_proc_address, VkInstance instance) {
  const auto find = [&](const char* name) {
    if (const PFN_vkVoidFunction found = get_proc_address(instance, name)) return found;
    throw DeviceUnavailable{
        str_cat("Vulkan is unavailable: the instance lacks ", name, ", so it is older than 1.2")};
  };
#define NOCK_FIND(function) function = reinterpret_cast<PFN_##function>(find(#function));
  NOCK_VULKAN_FUNCTIONS(NOCK_FIND)
#undef NOCK_FIND
}

std::string describe(VkResult result) {
  return str_cat(name_of(result), " (", static_cast<int>(result), ")");
}

void Gpu::check(VkResult result, const char* operation, SourceLine where) const {
  if (result >= VK_SUCCESS) return;
  const std::string message = str_cat(operation, " on ", name, " failed with ", describe(result));
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
    throw OutOfMemory{message + "; retry after releasing memory", result, where};
  }
  if (result != VK_ERROR_DEVICE_LOST) throw DeviceError{message, result, where};
  on_loss(DeviceLost{message, result, where});
  throw DeviceLost{message, result, where};
}

}  // namespace nock::detail::vk
