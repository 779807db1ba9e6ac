/// `VulkanBackend` implements `Backend` for one Vulkan device. It can copy, but has no kernels.
#pragma once

#include <map>

#include "vulkan/buffers.hpp"
#include "vulkan/timelines.hpp"

namespace nock::detail::vk {

class VulkanBackend final : public Backend {
 public:
  VulkanBackend(int index, const vulkan::Handles& handles);

  Properties properties() override;
  int64_t capacity(Space space) override { return buffers_.capacity(space); }
  std::byte* allocate(Space space, int64_t bytes) override;
  void free(Space space, std::byte* memory, int64_t bytes) override;
  PointerAttributes locate(const void* address) override;
  [[nodiscard]] const char* unknown_address() const noexcept override {
    return "it is ordinary host memory, or in a buffer that nock does not know; use "
           "vulkan::KnownBuffer, or set_device_callbacks";
  }

  StreamHandle create_stream() override { return timelines_.create_stream(); }
  void destroy_stream(StreamHandle stream) override { timelines_.destroy_stream(stream); }
  bool is_capturing(StreamHandle /*stream*/) override { return false; }
  EventHandle create_event() override;
  void destroy_event(EventHandle event) override;
  void record(EventHandle event, StreamHandle stream) override;
  void record_all(EventHandle event) override;
  bool is_done(EventHandle event) override;
  void wait(StreamHandle stream, EventHandle event) override;
  void* sync_event(const EventHandle& event, StreamHandle consumer) override;

  void copy(std::byte* to, const std::byte* from, int64_t bytes, StreamHandle stream) override;

  [[nodiscard]] const vulkan::Handles& handles() const noexcept { return gpu_; }
  BufferRegistry& buffers() noexcept { return buffers_; }
  Timelines& timelines() noexcept { return timelines_; }
  /// Waits for the queue and frees all that nock made, before the application destroys the device.
  void shut_down();

 private:
  struct Event {
    std::vector<Timelines::Position> positions;
    /// The `VkEvent` is created only when a consumer needs a `sync_event`.
    VkEvent exported = nullptr;
  };

  /// Returns nock's own event for a handle, or null if the handle is a producer's `VkEvent`.
  Event* own(EventHandle event);
  void reset(EventHandle event, std::vector<Timelines::Position> positions);

  Gpu gpu_;
  BufferRegistry buffers_{gpu_};
  Timelines timelines_{gpu_, *this};
  std::mutex mutex_;
  std::map<EventHandle, std::unique_ptr<Event>> events_;
};

/// Starts a backend on the application's device, under the next index.
VulkanBackend& adopt(const vulkan::Handles& handles);

}  // namespace nock::detail::vk
