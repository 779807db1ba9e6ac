/// Lists the Vulkan functions that nock calls, and turns their results into exceptions.
#pragma once

#include "nock/error.hpp"
#include "nock/vulkan.hpp"

#define NOCK_VULKAN_FUNCTIONS(X)              \
  X(vkEnumeratePhysicalDevices)               \
  X(vkGetPhysicalDeviceProperties)            \
  X(vkGetPhysicalDeviceProperties2)           \
  X(vkGetPhysicalDeviceFeatures2)             \
  X(vkGetPhysicalDeviceMemoryProperties)      \
  X(vkGetPhysicalDeviceQueueFamilyProperties) \
  X(vkCreateDevice)                           \
  X(vkGetDeviceQueue)                         \
  X(vkCreateBuffer)                           \
  X(vkDestroyBuffer)                          \
  X(vkGetBufferMemoryRequirements)            \
  X(vkGetBufferDeviceAddress)                 \
  X(vkAllocateMemory)                         \
  X(vkFreeMemory)                             \
  X(vkBindBufferMemory)                       \
  X(vkMapMemory)                              \
  X(vkCreateSemaphore)                        \
  X(vkDestroySemaphore)                       \
  X(vkGetSemaphoreCounterValue)               \
  X(vkCreateEvent)                            \
  X(vkDestroyEvent)                           \
  X(vkGetEventStatus)                         \
  X(vkCreateCommandPool)                      \
  X(vkDestroyCommandPool)                     \
  X(vkAllocateCommandBuffers)                 \
  X(vkBeginCommandBuffer)                     \
  X(vkEndCommandBuffer)                       \
  X(vkCmdPipelineBarrier)                     \
  X(vkCmdCopyBuffer)                          \
  X(vkCmdSetEvent)                            \
  X(vkQueueSubmit)

namespace nock::detail::vk {

/// The function pointers of one instance, which work for any of its devices.
struct Functions {
#define NOCK_DECLARE(function) PFN_##function function = nullptr;
  NOCK_VULKAN_FUNCTIONS(NOCK_DECLARE)
#undef NOCK_DECLARE

  /// Throws `DeviceUnavailable` if a function is missing.
  Functions(PFN_vkGetInstanceProcAddr get_proc_address, VkInstance instance);
};

/// Returns text such as "VK_ERROR_DEVICE_LOST (-4)".
std::string describe(VkResult result);

/// The handles and functions of one device, which the parts of its backend share.
struct Gpu : vulkan::Handles, Functions {
  Gpu(const Handles& handles, std::string name)
      : Handles(handles),
        Functions(handles.get_proc_address, handles.instance),
        name(std::move(name)) {}

  /// Throws if `result` is an error. If the device is lost, it calls `on_loss` first.
  void check(VkResult result, const char* operation, SourceLine where = SourceLine::here()) const;

  std::string name;
  std::function<void(const DeviceLost&)> on_loss;
};

/// Returns a Vulkan struct that is zeroed except for its `sType`.
template <class Struct>
Struct zeroed(VkStructureType type) noexcept {
  Struct value{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  value.sType = type;
  return value;
}

}  // namespace nock::detail::vk
