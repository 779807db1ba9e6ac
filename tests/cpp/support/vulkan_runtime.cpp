#include <algorithm>
#include <deque>
#include <map>
#include <stdexcept>
#include <thread>

#include "support/runtime.hpp"
#include "support/vulkan_program.hpp"

namespace nock::test {

void check_vulkan(VkResult result) {
  if (result < VK_SUCCESS) throw std::runtime_error{"Vulkan error " + std::to_string(result)};
}

VulkanProgram::VulkanProgram(const vulkan::Handles& handles) : handles(handles) {
  const VkCommandPoolCreateInfo info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                     handles.queue_family};
  check_vulkan(NOCK_VK(*this, vkCreateCommandPool)(handles.device, &info, nullptr, &pool_));
}

VulkanProgram::~VulkanProgram() {
  const std::lock_guard lock{*handles.queue_mutex};
  NOCK_VK(*this, vkQueueWaitIdle)(handles.queue);
  for (const auto& clean_up : clean_ups_) clean_up();
  NOCK_VK(*this, vkDestroyCommandPool)(handles.device, pool_, nullptr);
}

VulkanProgram::HostBuffer VulkanProgram::buffer(std::size_t bytes) {
  constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                       VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                       VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                nullptr,
                                0,
                                bytes,
                                usage,
                                VK_SHARING_MODE_EXCLUSIVE,
                                0,
                                nullptr};
  VkBuffer buffer = nullptr;
  check_vulkan(NOCK_VK(*this, vkCreateBuffer)(handles.device, &info, nullptr, &buffer));
  VkMemoryRequirements needs{};
  NOCK_VK(*this, vkGetBufferMemoryRequirements)(handles.device, buffer, &needs);
  VkPhysicalDeviceMemoryProperties all{};
  NOCK_VK(*this, vkGetPhysicalDeviceMemoryProperties)(handles.physical_device, &all);
  constexpr VkMemoryPropertyFlags wanted =
      VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  std::uint32_t type = 0;
  while (((needs.memoryTypeBits >> type) & 1U) == 0 ||
         (all.memoryTypes[type].propertyFlags & wanted) != wanted)
    ++type;
  const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                        VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT, 0};
  const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                        type};
  VkDeviceMemory memory = nullptr;
  check_vulkan(NOCK_VK(*this, vkAllocateMemory)(handles.device, &allocation, nullptr, &memory));
  clean_ups_.emplace_back([=, this] {
    NOCK_VK(*this, vkDestroyBuffer)(handles.device, buffer, nullptr);
    NOCK_VK(*this, vkFreeMemory)(handles.device, memory, nullptr);
  });
  check_vulkan(NOCK_VK(*this, vkBindBufferMemory)(handles.device, buffer, memory, 0));
  void* mapped = nullptr;
  check_vulkan(NOCK_VK(*this, vkMapMemory)(handles.device, memory, 0, bytes, 0, &mapped));
  return {buffer, {static_cast<std::byte*>(mapped), bytes}};
}

VkSemaphore VulkanProgram::timeline() {
  const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                       VK_SEMAPHORE_TYPE_TIMELINE, 0};
  const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
  VkSemaphore made = nullptr;
  check_vulkan(NOCK_VK(*this, vkCreateSemaphore)(handles.device, &info, nullptr, &made));
  clean_ups_.emplace_back(
      [=, this] { NOCK_VK(*this, vkDestroySemaphore)(handles.device, made, nullptr); });
  return made;
}

VkEvent VulkanProgram::event() {
  const VkEventCreateInfo info{VK_STRUCTURE_TYPE_EVENT_CREATE_INFO, nullptr, 0};
  VkEvent made = nullptr;
  check_vulkan(NOCK_VK(*this, vkCreateEvent)(handles.device, &info, nullptr, &made));
  clean_ups_.emplace_back(
      [=, this] { NOCK_VK(*this, vkDestroyEvent)(handles.device, made, nullptr); });
  return made;
}

void VulkanProgram::signal(vulkan::Point point) const {
  // The queue signals, since some validation layers lose track of a signal from the host.
  const VkTimelineSemaphoreSubmitInfo value{
      VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 0, nullptr, 1, &point.value};
  const VkSubmitInfo info{
      VK_STRUCTURE_TYPE_SUBMIT_INFO, &value, 0, nullptr, nullptr, 0, nullptr, 1, &point.semaphore};
  const std::lock_guard lock{*handles.queue_mutex};
  check_vulkan(NOCK_VK(*this, vkQueueSubmit)(handles.queue, 1, &info, nullptr));
}

void VulkanProgram::submit(const std::function<void(VkCommandBuffer)>& write) {
  const VkCommandBufferAllocateInfo one{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                        pool_, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  VkCommandBuffer commands = nullptr;
  check_vulkan(NOCK_VK(*this, vkAllocateCommandBuffers)(handles.device, &one, &commands));
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, 0,
                                       nullptr};
  check_vulkan(NOCK_VK(*this, vkBeginCommandBuffer)(commands, &begin));
  write(commands);
  const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
  NOCK_VK(*this, vkCmdPipelineBarrier)(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                       VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, nullptr, 0,
                                       nullptr);
  check_vulkan(NOCK_VK(*this, vkEndCommandBuffer)(commands));
  const VkSubmitInfo info{
      VK_STRUCTURE_TYPE_SUBMIT_INFO, nullptr, 0, nullptr, nullptr, 1, &commands, 0, nullptr};
  const std::lock_guard lock{*handles.queue_mutex};
  check_vulkan(NOCK_VK(*this, vkQueueSubmit)(handles.queue, 1, &info, nullptr));
}

void VulkanProgram::finish() const {
  const std::lock_guard lock{*handles.queue_mutex};
  check_vulkan(NOCK_VK(*this, vkQueueWaitIdle)(handles.queue));
}

namespace {

/// Works as a program with a queue of its own would: each copy waits for a point of the stream,
/// which then waits for the copy. A thread stands in for that queue.
class VulkanRuntime final : public Runtime {
 public:
  explicit VulkanRuntime(Device device) : device_(device), program_(vulkan::handles(device)) {}
  VulkanRuntime(const VulkanRuntime&) = delete;
  VulkanRuntime& operator=(const VulkanRuntime&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): then the test crashes, rather than passes
  ~VulkanRuntime() override {
    for (const auto& [stream, point] : stalls_) program_.signal(point);
    held_up_.clear();
    for (const auto& [handle, stream] : streams_) stream.synchronize();
  }

  void stall(const Stream& stream) override {
    const vulkan::Point point{program_.timeline(), 1};
    stalls_[stream.native()] = point;
    hold(stream, point);
  }
  void resume(const Stream& stream) override {
    program_.signal(stalls_.extract(stream.native()).mapped());
  }

  void queue_wait(const Stream& /*stream*/, const void* sync_event) override {
    if (sync_event) throw std::logic_error{"only nock's own queue could wait for a VkEvent"};
  }
  std::span<const std::byte> queue_read(const Stream& stream, const void* address,
                                        std::size_t bytes) override {
    if (bytes == 0) return {};
    const auto [buffer, offset] = vulkan::locate(device_, address);
    const std::size_t at = take(bytes);
    copy(stream, buffer, arena_.buffer, {offset, at, bytes});
    return arena_.bytes.subspan(at, bytes);
  }
  void queue_write(const Stream& stream, const void* address,
                   std::span<const std::byte> bytes) override {
    const auto [buffer, offset] = vulkan::locate(device_, address);
    const std::size_t at = take(bytes.size());
    std::ranges::copy(bytes, &arena_.bytes[at]);
    copy(stream, arena_.buffer, buffer, {at, offset, bytes.size()});
  }

 private:
  std::size_t take(std::size_t bytes) {
    if (bytes > arena_.bytes.size() - used_) throw std::length_error{"the test reads too much"};
    return std::exchange(used_, used_ + ((bytes + 63) / 64 * 64));
  }

  void hold(const Stream& stream, vulkan::Point point) {
    streams_.try_emplace(stream.native(), stream);
    vulkan::wait(stream, point);
  }

  void copy(const Stream& stream, VkBuffer from, VkBuffer to, VkBufferCopy region) {
    const auto run = [=, this, turn = vulkan::point_after(stream)] {
      const VkSemaphoreWaitInfo info{
          VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &turn.semaphore, &turn.value};
      check_vulkan(NOCK_VK(program_, vkWaitSemaphores)(program_.handles.device, &info, UINT64_MAX));
      const std::lock_guard lock{submitting_};
      program_.submit([&](VkCommandBuffer commands) {
        NOCK_VK(program_, vkCmdCopyBuffer)(commands, from, to, 1, &region);
      });
      program_.finish();
    };
    if (stalls_.empty()) return run();
    const vulkan::Point done{program_.timeline(), 1};
    hold(stream, done);
    held_up_.emplace_back([=, this] {
      run();
      program_.signal(done);
    });
  }

  Device device_;
  VulkanProgram program_;
  VulkanProgram::HostBuffer arena_ = program_.buffer(64 << 20);
  std::size_t used_ = 0;
  std::mutex submitting_;
  std::map<void*, vulkan::Point> stalls_;
  std::map<void*, Stream> streams_;
  std::deque<std::jthread> held_up_;
};

}  // namespace

std::unique_ptr<Runtime> vulkan_runtime(Device device) {
  return std::make_unique<VulkanRuntime>(device);
}

}  // namespace nock::test
