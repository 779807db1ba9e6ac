/// This file uses vulkan.hpp.
#include "nock/vulkan.hpp"

#include "nock/error.hpp"
#include "surface.hpp"

namespace surface {

using namespace nock;

void use_vulkan() {
  const Device device = Device::named("vulkan");
  const vulkan::Handles own = vulkan::handles(device);
  const vulkan::Handles handles{.instance = own.instance,
                                .physical_device = own.physical_device,
                                .device = own.device,
                                .queue = own.queue,
                                .queue_family = own.queue_family,
                                .queue_mutex = own.queue_mutex,
                                .get_proc_address = own.get_proc_address};
  expect(handles.queue != nullptr && vulkan::Handles{}.queue == nullptr);

  const Stream stream{device};
  const Stream other{device};
  const Column column = numbers().to(device, stream);
  const vulkan::Point after = vulkan::point_after(stream);
  vulkan::wait(other, {.semaphore = after.semaphore, .value = after.value});
  other.synchronize();
  expect(column.ready().done());

  const vulkan::BufferView found = vulkan::locate(device, column.address());
  const vulkan::BufferView view{.buffer = found.buffer, .offset = found.offset};
  expect(view.buffer != nullptr);

  // tests/cpp/device has an application with buffers and a device of its own.
  static_assert(!std::is_copy_constructible_v<vulkan::KnownBuffer>);
  expect_throw<Error>([&] {
    const std::byte* data = vulkan::KnownBuffer{Device::cpu(), view.buffer, 24}.data();
    return data;
  });
  static_assert(!std::is_copy_constructible_v<vulkan::Adopted>);
  expect_throw<InvalidArgument>(
      []() -> Device { return vulkan::Adopted{vulkan::Handles{}}.device(); });
}

}  // namespace surface
