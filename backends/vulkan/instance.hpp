/// `Instance` loads Vulkan at run time and finds the devices that nock can use.
#pragma once

#include <vector>

#include "vulkan/functions.hpp"

namespace nock::detail::vk {

/// nock's own instance, with the devices that it can use: discrete GPUs first, and software last.
class Instance {
 public:
  Instance();

  /// Returns why there is no usable device, or an empty string.
  [[nodiscard]] const std::string& problem() const noexcept { return problem_; }
  [[nodiscard]] int count() const noexcept { return static_cast<int>(usable_.size()); }
  [[nodiscard]] bool is_software(int index) const {
    return usable_.at(index).type == VK_PHYSICAL_DEVICE_TYPE_CPU;
  }
  /// Creates a logical device, which is never destroyed. The caller must set `queue_mutex`.
  [[nodiscard]] vulkan::Handles open(int index) const;

 private:
  struct Usable {
    VkPhysicalDevice device;
    VkPhysicalDeviceType type;
    std::uint32_t queue_family;
  };

  void start();
  void consider(const Functions& functions, VkPhysicalDevice device);

  PFN_vkGetInstanceProcAddr get_proc_address_ = nullptr;
  VkInstance instance_ = nullptr;
  std::vector<Usable> usable_;
  std::string problem_;
};

}  // namespace nock::detail::vk
