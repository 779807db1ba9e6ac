/// Lets a Vulkan program share its device, buffers and semaphores with nock. On the device
/// "vulkan", an array's buffer pointer is a `VkDeviceAddress`. These functions exist only if nock
/// was built with Vulkan's headers.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <mutex>

#include "nock/stream.hpp"

namespace nock::vulkan {

/// A Vulkan 1.2 device with `bufferDeviceAddress` and `timelineSemaphore` enabled, and the one
/// queue on which nock works, for graphics or compute. The queue can be passed as a stream:
/// `StreamRef{queue}`.
struct Handles {
  VkInstance instance = nullptr;
  VkPhysicalDevice physical_device = nullptr;
  VkDevice device = nullptr;
  VkQueue queue = nullptr;
  std::uint32_t queue_family = 0;
  /// Whoever uses the queue must hold this mutex, and must not hold it while calling nock.
  std::mutex* queue_mutex = nullptr;
  PFN_vkGetInstanceProcAddr get_proc_address = nullptr;
};

/// Returns the handles that nock uses for `device`. The caller must not destroy them. Throws
/// `InvalidArgument` unless it is a Vulkan device.
NOCK_API Handles handles(Device device);

/// Lets nock work on the application's device, which "vulkan" then names. Destroy this only when no
/// call or loader is using the device. The destructor waits for the queue, and frees all that nock
/// made there; using any data that is left then throws `DeviceLost`.
class NOCK_API Adopted {
 public:
  /// The handles stay the application's, and must outlive this object. Throws `InvalidArgument` if
  /// one is null, or if the queue is for neither graphics nor compute.
  explicit Adopted(const Handles& handles);
  ~Adopted();
  Adopted(const Adopted&) = delete;
  Adopted& operator=(const Adopted&) = delete;

  /// Returns the adopted device.
  [[nodiscard]] Device device() const noexcept { return device_; }

 private:
  Device device_;
};

/// A position in a `VkBuffer`. It does not own the buffer.
struct BufferView {
  VkBuffer buffer;
  VkDeviceSize offset;
};

/// Returns the `VkBuffer` and offset of an array's buffer pointer. nock's own buffers can be used
/// as storage, vertex, index or transfer buffers. Throws `InvalidArgument` if the pointer is in no
/// buffer that nock knows.
NOCK_API BufferView locate(Device device, const void* pointer);

/// Registers an application's buffer with nock. Vulkan copies between buffers, not addresses, so
/// nock can import only from a buffer that it knows. The buffer needs `TRANSFER_SRC` and
/// `SHADER_DEVICE_ADDRESS` usage. This object must outlive the imports.
class NOCK_API KnownBuffer {
 public:
  /// The buffer stays the application's. Throws `InvalidArgument` if it is null or empty, or
  /// overlaps a buffer that nock already knows.
  KnownBuffer(Device device, VkBuffer buffer, VkDeviceSize size);
  ~KnownBuffer();
  KnownBuffer(const KnownBuffer&) = delete;
  KnownBuffer& operator=(const KnownBuffer&) = delete;

  /// Returns the buffer pointer that stands for the first byte.
  [[nodiscard]] const std::byte* data() const noexcept { return data_; }

 private:
  detail::Backend* backend_;
  const std::byte* data_;
};

/// A value of a timeline semaphore, through which another queue of the same family can be ordered.
struct Point {
  VkSemaphore semaphore;
  std::uint64_t value;
};

/// Returns a point that is reached once the work queued on `stream` so far has finished. Wait for
/// it only on other queues: on nock's own, the wait could block the very work that it waits for.
NOCK_API Point point_after(const Stream& stream);
/// Makes later work on `stream`, and no other work, wait for `point`. The semaphore must live until
/// the wait is over. Throws `InvalidArgument` if the semaphore is null.
NOCK_API void wait(const Stream& stream, Point point);

}  // namespace nock::vulkan
