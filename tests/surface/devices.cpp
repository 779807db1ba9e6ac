/// This file uses device.hpp, stream.hpp, wait.hpp, callbacks.hpp and sim.hpp.
#include <algorithm>
#include <array>

#include "nock/callbacks.hpp"
#include "nock/device.hpp"
#include "nock/sim.hpp"
#include "nock/stream.hpp"
#include "nock/wait.hpp"
#include "surface.hpp"

namespace surface {
namespace {

using namespace nock;
using namespace std::chrono_literals;

static_assert(std::is_same_v<Patience, std::optional<std::chrono::duration<double>>>);
static_assert(Device{} == Device::cpu() && Device{ARROW_DEVICE_CUDA, 1} != Device::cpu());
static_assert(Device{ARROW_DEVICE_CUDA, 1}.dlpack() == std::pair{2, 1});
static_assert(sim::first_device_id == 0x73696d00 && sim::first_host_id == 0x73696d80);
static_assert(std::is_convertible_v<CUstream_st*, StreamRef>);

void use_names() {
  const Device device = Device::named("sim");
  same(device.type(), ArrowDeviceType{ARROW_DEVICE_EXT_DEV});
  same(device.id(), sim::first_device_id);
  same(device.name(), std::string{"sim:0"});
  const std::vector<std::pair<std::string, std::string>> properties = device.properties();
  expect(!properties.empty());
  const std::vector<Device> available = Device::available();
  expect(std::ranges::count(available, Device::best()) == 1);

  same(Destination{}.device(), std::optional<Device>{});
  const Destination there = device;
  same(there.passed_over(), std::string{});
  same(Destination::first_of({"sim", "cpu"}).device(), there.device());
}

void use_streams() {
  const Stream stream{Device::named("sim")};
  same(stream.device(), Device::named("sim"));
  const StreamRef& borrowed = stream;
  expect(borrowed.named() && !StreamRef{}.named());
  same(StreamRef{stream.native()}.native(), stream.native());
  expect(StreamRef{stream.native(), std::make_shared<int>()}.named());
  expect(StreamRef{static_cast<CUstream_st*>(nullptr)}.named());

  sim::stall(stream);
  const Event event = stream.record();
  expect(!event.done() && Event{}.done());
  expect_throw<Timeout>([&] { event.synchronize(1ms); });
  set_interrupt_check([] { throw std::domain_error{"interrupted"}; });
  expect_throw<std::domain_error>([&] { stream.synchronize(10s); });
  set_interrupt_check({});
  sim::resume(stream);
  stream.wait(event);
  event.synchronize();
  stream.synchronize();
}

void use_simulator() {
  const Device device = Device::named("sim");
  const Stream stream{device};
  const Column column = numbers().to(device);
  ArrowDeviceArray array{};
  column.export_to(nullptr, &array);
  sim::queue_wait(stream, array.sync_event);
  std::array<std::byte, 8> first{};
  std::array<std::byte, 8> second{};
  sim::queue_read(stream, array.array.buffers[1], first);
  const Tensor scratch = column.to_tensor({DType::float64});
  void* address = const_cast<void*>(scratch.address());
  sim::queue_write(stream, address, second);
  sim::queue_write(stream, address, first, somewhere);
  sim::queue_read(stream, address, second, somewhere);
  stream.synchronize();
  expect(first[0] == std::byte{1} && first == second);
  array.array.release(&array.array);

  static_assert(!std::is_copy_constructible_v<sim::Context>);
  sim::Context context{device};
  const void* memory = context.allocate(first);
  expect(memory != nullptr);

  const Device other = Device::named("sim:1");
  sim::isolate(other);
  sim::fail_call(other, 1000);
  same(sim::repair(other), true);
  sim::lose(other);
  expect_throw<DeviceLost>([&] { return numbers().to(other); });
  same(sim::repair(other), false);
}

void use_callbacks() {
  ArrowSchema schema{};
  ArrowDeviceArray array{};
  numbers().export_to(&schema, &array);
  array.device_type = ARROW_DEVICE_METAL;
  array.device_id = 0;
  const DeviceCallbacks callbacks{
      .wait = [](Device, void*, std::chrono::nanoseconds) { return true; },
      .read =
          [](Device, const void* buffer, std::int64_t offset, std::span<std::byte> out) {
            std::copy_n(static_cast<const std::byte*>(buffer) + offset, out.size(), out.begin());
          }};
  set_device_callbacks(ARROW_DEVICE_METAL, callbacks);
  expect(has_numbers(Column::import(&schema, &array, Device::cpu())));
  set_device_callbacks(ARROW_DEVICE_METAL, {});
}

}  // namespace

void use_devices() {
  use_names();
  use_streams();
  use_simulator();
  use_callbacks();
}

}  // namespace surface
