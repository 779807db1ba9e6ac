#include "vulkan/vulkan_backend.hpp"

#include "base/strings.hpp"
#include "device/host_wait.hpp"

namespace nock::detail::vk {

VulkanBackend::VulkanBackend(int index, const vulkan::Handles& handles)
    : Backend({ARROW_DEVICE_VULKAN, index}, str_cat("vulkan:", index)), gpu_(handles, name()) {
  gpu_.on_loss = [this](const DeviceLost& cause) { mark_lost(cause); };
  std::uint32_t count = 0;
  gpu_.vkGetPhysicalDeviceQueueFamilyProperties(gpu_.physical_device, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  gpu_.vkGetPhysicalDeviceQueueFamilyProperties(gpu_.physical_device, &count, families.data());
  if (gpu_.queue_family >= count || (families[gpu_.queue_family].queueFlags &
                                     (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)) == 0) {
    throw InvalidArgument{
        str_cat("queue family ", gpu_.queue_family, " is for neither graphics nor compute")};
  }
}

Backend::Properties VulkanBackend::properties() {
  require_alive();
  auto driver = zeroed<VkPhysicalDeviceVulkan12Properties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver, {}};
  gpu_.vkGetPhysicalDeviceProperties2(gpu_.physical_device, &all);
  const std::uint32_t version = all.properties.apiVersion;
  return {{"model", all.properties.deviceName},
          {"driver", str_cat(driver.driverName, " ", driver.driverInfo)},
          {"vulkan", str_cat(VK_API_VERSION_MAJOR(version), ".", VK_API_VERSION_MINOR(version))}};
}

std::byte* VulkanBackend::allocate(Space space, int64_t bytes) {
  require_alive();
  return buffers_.allocate(space, bytes);
}

void VulkanBackend::free(Space /*space*/, std::byte* memory, int64_t /*bytes*/) {
  require_alive();
  buffers_.remove(memory);
}

PointerAttributes VulkanBackend::locate(const void* address) {
  require_alive();
  const BufferRegistry::Entry entry = buffers_.find(address);
  return entry.buffer ? PointerAttributes{entry.space, this, entry.begin, entry.begin + entry.size}
                      : PointerAttributes{};
}

EventHandle VulkanBackend::create_event() {
  require_alive();
  auto event = std::make_unique<Event>();
  EventHandle handle = event.get();
  const Lock lock{mutex_};
  events_.emplace(handle, std::move(event));
  return handle;
}

VulkanBackend::Event* VulkanBackend::own(EventHandle event) {
  require_alive();
  const Lock lock{mutex_};
  const auto found = events_.find(event);
  return found == events_.end() ? nullptr : found->second.get();
}

void VulkanBackend::reset(EventHandle event, std::vector<Timelines::Position> positions) {
  Event& state = *own(event);
  // The `VkEvent` cannot be destroyed yet, since a consumer's wait for it may still be on the
  // queue.
  if (state.exported) timelines_.retire(std::exchange(state.exported, nullptr));
  state.positions = std::move(positions);
}

void VulkanBackend::destroy_event(EventHandle event) {
  reset(event, {});
  const Lock lock{mutex_};
  events_.erase(event);
}

void VulkanBackend::record(EventHandle event, StreamHandle stream) {
  reset(event, {timelines_.end_of(stream)});
}

void VulkanBackend::record_all(EventHandle event) { reset(event, timelines_.ends()); }

bool VulkanBackend::is_done(EventHandle event) {
  if (const Event* state = own(event)) return timelines_.has_finished(state->positions);
  const VkResult status = gpu_.vkGetEventStatus(gpu_.device, static_cast<VkEvent>(event));
  gpu_.check(status, "vkGetEventStatus");
  return status == VK_EVENT_SET;
}

void VulkanBackend::wait(StreamHandle stream, EventHandle event) {
  if (const Event* state = own(event)) return timelines_.wait(stream, state->positions);
  // Nothing says which queue sets a producer's event, and only that one could wait for it.
  for (HostWait wait{"a producer's VkEvent"}; !is_done(event);) wait.pause();
}

void* VulkanBackend::sync_event(const EventHandle& event, StreamHandle consumer) {
  if (consumer != gpu_.queue || !own(event)) return nullptr;
  Event& state = *own(event);
  timelines_.wait(consumer, state.positions);
  const Lock lock{mutex_};
  if (!state.exported) state.exported = timelines_.set_event();
  return static_cast<void*>(&state.exported);
}

void VulkanBackend::copy(std::byte* to, const std::byte* from, int64_t bytes, StreamHandle stream) {
  require_alive();
  if (bytes == 0) return;
  const auto source = buffers_.view(from, bytes);
  const auto target = buffers_.view(to, bytes);
  timelines_.copy(stream, {source.buffer,
                           target.buffer,
                           {source.offset, target.offset, static_cast<VkDeviceSize>(bytes)}});
}

void VulkanBackend::shut_down() {
  // The application's own work on the queue may be reading nock's memory.
  clean_up([&] { timelines_.end_of(gpu_.queue); });
  mark_lost(DeviceLost{str_cat(name(), " was given back to the application")}, false);
  timelines_.shut_down();
  buffers_.remove_all();
}

}  // namespace nock::detail::vk
