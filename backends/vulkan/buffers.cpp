#include "vulkan/buffers.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace nock::detail::vk {
namespace {

constexpr VkBufferUsageFlags usage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT |
    VK_BUFFER_USAGE_INDEX_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

bool is_shortage(VkResult result) noexcept {
  return result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY ||
         result == VK_ERROR_TOO_MANY_OBJECTS;
}

}  // namespace

BufferRegistry::BufferRegistry(const Gpu& gpu) : gpu_(gpu) {
  gpu.vkGetPhysicalDeviceMemoryProperties(gpu.physical_device, &memory_);
  auto limits = zeroed<VkPhysicalDeviceVulkan11Properties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  VkPhysicalDeviceProperties2 properties{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &limits, {}};
  gpu.vkGetPhysicalDeviceProperties2(gpu.physical_device, &properties);
  largest_allocation_ =
      static_cast<int64_t>(std::min<VkDeviceSize>(limits.maxMemoryAllocationSize, size_limit));
}

std::uint32_t BufferRegistry::memory_type(Space space, std::uint32_t allowed) const {
  constexpr VkMemoryPropertyFlags mapped =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  // Drivers list the types from the best down. The host reads uncached memory very slowly.
  for (const VkMemoryPropertyFlags wanted :
       is_host(space) ? std::array{mapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mapped}
                      : std::array{local, VkMemoryPropertyFlags{}}) {
    for (std::uint32_t i = 0; i < memory_.memoryTypeCount; ++i) {
      if (((allowed >> i) & 1U) != 0 && (memory_.memoryTypes[i].propertyFlags & wanted) == wanted)
        return i;
    }
  }
  throw Unsupported{str_cat(gpu_.name, " has no ", space_name(space), " memory for buffers")};
}

int64_t BufferRegistry::capacity(Space space) const {
  return static_cast<int64_t>(
      memory_.memoryHeaps[memory_.memoryTypes[memory_type(space, ~0U)].heapIndex].size);
}

std::byte* BufferRegistry::device_address(VkBuffer buffer) const noexcept {
  const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                       buffer};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(gpu_.vkGetBufferDeviceAddress(gpu_.device, &info));
}

std::byte* BufferRegistry::allocate(Space space, int64_t bytes) {
  if (space == Space::managed) throw Unsupported{"Vulkan has no managed memory"};
  if (bytes > std::min(largest_allocation_, capacity(space))) return nullptr;
  auto info = zeroed<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  info.size = bytes;
  info.usage = usage;
  Entry entry{.space = space, .size = bytes};
  gpu_.check(gpu_.vkCreateBuffer(gpu_.device, &info, nullptr, &entry.buffer), "vkCreateBuffer");
  try {
    if (bind_memory(entry)) {
      add(entry);
      return entry.begin;
    }
  } catch (...) {
    destroy(entry);
    throw;
  }
  destroy(entry);
  return nullptr;
}

bool BufferRegistry::bind_memory(Entry& entry) {
  VkMemoryRequirements needs{};
  gpu_.vkGetBufferMemoryRequirements(gpu_.device, entry.buffer, &needs);
  const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                        VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT, 0};
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                  memory_type(entry.space, needs.memoryTypeBits)};
  VkDeviceMemory memory = nullptr;
  const VkResult result = gpu_.vkAllocateMemory(gpu_.device, &info, nullptr, &memory);
  if (is_shortage(result)) return false;
  gpu_.check(result, "vkAllocateMemory");
  entry.memory = memory;
  gpu_.check(gpu_.vkBindBufferMemory(gpu_.device, entry.buffer, memory, 0), "vkBindBufferMemory");
  void* address = device_address(entry.buffer);
  if (is_host(entry.space))
    gpu_.check(gpu_.vkMapMemory(gpu_.device, memory, 0, VK_WHOLE_SIZE, 0, &address), "vkMapMemory");
  if (reinterpret_cast<std::uintptr_t>(address) % buffer_alignment != 0) {
    throw Unsupported{str_cat(gpu_.name, " does not align its memory to 64 bytes")};
  }
  entry.begin = static_cast<std::byte*>(address);
  return true;
}

std::byte* BufferRegistry::add_foreign(VkBuffer buffer, int64_t bytes) {
  const Entry entry{Space::device, device_address(buffer), bytes, buffer};
  add(entry);
  return entry.begin;
}

void BufferRegistry::add(const Entry& entry) {
  const Lock lock{mutex_};
  const auto after = entries_.lower_bound(entry.begin + entry.size);
  if (after != entries_.begin() &&
      std::less{}(entry.begin, std::prev(after)->second.begin + std::prev(after)->second.size)) {
    throw InvalidArgument{str_cat("a buffer at ", address_text(entry.begin), " overlaps one that ",
                                  gpu_.name, " knows already")};
  }
  entries_.emplace(entry.begin, entry);
}

void BufferRegistry::destroy(const Entry& entry) const noexcept {
  gpu_.vkDestroyBuffer(gpu_.device, entry.buffer, nullptr);
  gpu_.vkFreeMemory(gpu_.device, entry.memory, nullptr);
}

void BufferRegistry::remove(const std::byte* begin) noexcept {
  const Lock lock{mutex_};
  const auto node = entries_.extract(begin);
  if (node && node.mapped().memory) destroy(node.mapped());
}

void BufferRegistry::remove_all() noexcept {
  const Lock lock{mutex_};
  for (const auto& [begin, entry] : entries_) {
    if (entry.memory) destroy(entry);
  }
  entries_.clear();
}

BufferRegistry::Entry BufferRegistry::find(const void* address) {
  const auto* byte = static_cast<const std::byte*>(address);
  const Lock lock{mutex_};
  const auto after = entries_.upper_bound(byte);
  if (after == entries_.begin()) return {};
  const Entry& entry = std::prev(after)->second;
  return std::less<const std::byte*>{}(byte, entry.begin + entry.size) ? entry : Entry{};
}

vulkan::BufferView BufferRegistry::view(const void* address, int64_t bytes) {
  const Entry entry = find(address);
  const int64_t offset = entry.buffer ? static_cast<const std::byte*>(address) - entry.begin : 0;
  if (entry.buffer && bytes <= entry.size - offset)
    return {entry.buffer, static_cast<VkDeviceSize>(offset)};
  throw InvalidArgument{str_cat("no buffer that ", gpu_.name, " knows has ", size_text(bytes),
                                " at ", address_text(address))};
}

}  // namespace nock::detail::vk
