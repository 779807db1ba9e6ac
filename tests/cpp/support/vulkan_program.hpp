/// This header lets a test act as a Vulkan application.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "nock/vulkan.hpp"

/// Looks up a function of the program's instance. The tests link no loader, so they run without
/// one.
#define NOCK_VK(program, name)  \
  reinterpret_cast<PFN_##name>( \
      (program).handles.get_proc_address((program).handles.instance, #name))

namespace nock::test {

/// This class uses a Vulkan device and shares no code with nock's backend. All that
/// it makes lasts as long as it does.
class VulkanProgram {
 public:
  struct HostBuffer {
    VkBuffer buffer;
    std::span<std::byte> bytes;
  };

  explicit VulkanProgram(const vulkan::Handles& handles);
  ~VulkanProgram();
  VulkanProgram(const VulkanProgram&) = delete;
  VulkanProgram& operator=(const VulkanProgram&) = delete;

  HostBuffer buffer(std::size_t bytes);
  VkSemaphore timeline();
  VkEvent event();
  void signal(vulkan::Point point) const;
  /// Submits commands to the queue. Their copies become visible to the host.
  void submit(const std::function<void(VkCommandBuffer)>& write);
  void finish() const;

  vulkan::Handles handles;

 private:
  VkCommandPool pool_ = nullptr;
  std::vector<std::function<void()>> clean_ups_;
};

void check_vulkan(VkResult result);

}  // namespace nock::test
