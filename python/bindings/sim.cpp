/// This file binds the simulator's streams and faults, which `nock.sim` builds on.
#include "nock/sim.hpp"

#include "bindings.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

void* as_address(std::uintptr_t number) noexcept {
  return reinterpret_cast<void*>(number);  // NOLINT(performance-no-int-to-ptr)
}

nb::bytes read_memory(const Stream& stream, std::uintptr_t address, std::size_t size) {
  auto out = std::make_unique<std::vector<std::byte>>(size);
  sim::queue_read(stream, as_address(address), *out);
  try {
    without_gil([&] { stream.synchronize(); });
  } catch (const DeviceLost&) {
    throw;
  } catch (...) {
    // The read is still queued, so its destination must stay.
    std::ignore = out.release();
    throw;
  }
  return nb::bytes{out->data(), size};
}

}  // namespace

void bind_sim(nb::module_& module) {
  nb::class_<Stream>(module, "SimStream", wrapped_init())
      .def(
          "__init__",
          [](Stream* self, nb::handle device) {
            const Stream stream{as_device(device)};
            sim::resume(stream);  // This throws unless the device is simulated.
            new (self) Stream{stream};
          },
          "device"_a = "sim")
      .def_prop_ro(
          "handle",
          [](const Stream& self) { return reinterpret_cast<std::uintptr_t>(self.native()); })
      .def("stall", sim::stall)
      .def("resume", sim::resume)
      .def("done", [](const Stream& self) { return self.record().done(); })
      .def(
          "wait_event",
          [](const Stream& self, std::uintptr_t sync_event) {
            sim::queue_wait(self, as_address(sync_event));
          },
          "sync_event"_a)
      .def("read", read_memory, "address"_a, "size"_a);
  module.def("sim_fail_call", [](nb::handle device, std::int64_t after) {
    sim::fail_call(as_device(device), after);
  });
  module.def("sim_lose", [](nb::handle device) { sim::lose(as_device(device)); });
  module.def("sim_isolate", [](nb::handle device) { sim::isolate(as_device(device)); });
  module.def("sim_repair", [](nb::handle device) { return sim::repair(as_device(device)); });
}

}  // namespace nock::python
