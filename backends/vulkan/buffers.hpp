/// Vulkan copies between buffers, so the backend must find the `VkBuffer` behind each pointer.
#pragma once

#include <map>

#include "device/backend.hpp"
#include "vulkan/functions.hpp"

namespace nock::detail::vk {

/// A device's buffers, indexed by host address for pinned memory and by device address otherwise.
class BufferRegistry {
 public:
  struct Entry {
    Space space = Space::pageable;
    std::byte* begin = nullptr;
    int64_t size = 0;
    VkBuffer buffer = nullptr;
    /// The memory is null for a buffer that the application owns.
    VkDeviceMemory memory = nullptr;
  };

  explicit BufferRegistry(const Gpu& gpu);

  [[nodiscard]] int64_t capacity(Space space) const;
  /// Returns the address of a new buffer, or null when out of memory.
  std::byte* allocate(Space space, int64_t bytes);
  std::byte* add_foreign(VkBuffer buffer, int64_t bytes);
  /// Forgets the buffer that starts at `begin`, and destroys it if it is nock's own.
  void remove(const std::byte* begin) noexcept;
  void remove_all() noexcept;

  /// Returns the buffer that holds the address, or an empty, pageable entry if none does.
  [[nodiscard]] Entry find(const void* address);
  /// Returns the buffer and offset of an address. Throws unless one buffer holds all of the bytes.
  [[nodiscard]] vulkan::BufferView view(const void* address, int64_t bytes);

 private:
  [[nodiscard]] std::uint32_t memory_type(Space space, std::uint32_t allowed) const;
  [[nodiscard]] std::byte* device_address(VkBuffer buffer) const noexcept;
  bool bind_memory(Entry& entry);
  void add(const Entry& entry);
  void destroy(const Entry& entry) const noexcept;

  const Gpu& gpu_;
  VkPhysicalDeviceMemoryProperties memory_{};
  int64_t largest_allocation_ = 0;
  std::mutex mutex_;
  std::map<const std::byte*, Entry, std::less<>> entries_;
};

}  // namespace nock::detail::vk
