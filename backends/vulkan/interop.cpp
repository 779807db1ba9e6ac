/// Implements "nock/vulkan.hpp", through which an application shares Vulkan objects with nock.
#include "base/strings.hpp"
#include "device/resolved_device.hpp"
#include "memory/manager.hpp"
#include "vulkan/vulkan_backend.hpp"

namespace nock::vulkan {
namespace {

using detail::vk::VulkanBackend;

VulkanBackend& backend_of(Device device) {
  if (device.type() != ARROW_DEVICE_VULKAN)
    throw InvalidArgument{device.name() + " is not a Vulkan device"};
  detail::Backend& backend = *detail::ResolvedDevice::of(device).backend;
  backend.require_alive();
  return static_cast<VulkanBackend&>(backend);
}

}  // namespace

Handles handles(Device device) { return backend_of(device).handles(); }

Adopted::Adopted(const Handles& handles) {
  if (!handles.instance || !handles.physical_device || !handles.device || !handles.queue ||
      !handles.queue_mutex || !handles.get_proc_address) {
    throw InvalidArgument{
        "to adopt a Vulkan device, nock needs every one of its handles, and the queue's mutex"};
  }
  device_ = detail::vk::adopt(handles).device();
}

Adopted::~Adopted() {
  detail::reporting_errors([&] {
    auto& backend = static_cast<VulkanBackend&>(*detail::ResolvedDevice::of(device_).backend);
    backend.shut_down();
    // With the device gone, these calls only update the accounting and release producers' arrays.
    auto& memory = detail::MemoryManager::of(backend);
    memory.quarantine.collect();
    memory.release_idle();
  });
}

BufferView locate(Device device, const void* pointer) {
  return backend_of(device).buffers().view(pointer, 1);
}

KnownBuffer::KnownBuffer(Device device, VkBuffer buffer, VkDeviceSize size)
    : backend_(&backend_of(device)) {
  if (!buffer || size == 0 || size > detail::size_limit)
    throw InvalidArgument{"a known buffer needs a handle and a size"};
  data_ = static_cast<VulkanBackend*>(backend_)->buffers().add_foreign(
      buffer, static_cast<std::int64_t>(size));
}

KnownBuffer::~KnownBuffer() {
  if (!backend_->is_gone()) static_cast<VulkanBackend*>(backend_)->buffers().remove(data_);
}

Point point_after(const Stream& stream) {
  return detail::vk::Timelines::point_at(
      backend_of(stream.device()).timelines().end_of(stream.native()));
}

void wait(const Stream& stream, Point point) {
  if (!point.semaphore) throw InvalidArgument{"the semaphore to wait for is null"};
  backend_of(stream.device()).timelines().wait(stream.native(), point);
}

}  // namespace nock::vulkan
