/// Implements "nock/sim.hpp", through which tests stall and break the simulated devices.

#include <algorithm>
#include <cstring>

#include "base/strings.hpp"
#include "memory/checked/checker.hpp"
#include "nock/sim.hpp"
#include "sim/sim_backend.hpp"
#include "telemetry/error_handler.hpp"

namespace nock::sim {
namespace {

detail::SimBackend& backend_of(Device device) {
  if (device.type() == ARROW_DEVICE_EXT_DEV) {
    auto* backend = dynamic_cast<detail::SimBackend*>(detail::ResolvedDevice::of(device).backend);
    if (backend) return *backend;
  }
  throw InvalidArgument{device.name() + " is not a simulated device"};
}

detail::SimStreams& streams_of(const Stream& stream) {
  detail::SimBackend& backend = backend_of(stream.device());
  backend.require_alive();
  return backend.streams();
}

template <class Kernel>
void launch(const Stream& stream, const char* name, const void* address, SourceLine where,
            Kernel kernel) {
  auto& backend = backend_of(stream.device());
  const bool is_checked = memcheck::mode() != memcheck::Mode::off;
  if (is_checked) detail::retire_released(backend.context_key());
  // The launch is logged first, since the kernel may fault before `enqueue` returns.
  detail::note_launch(backend.context_key(), {name, where, stream.native(), {address}, is_checked});
  backend.enqueue(name, stream.native(), [kernel, &backend] { kernel(backend); });
  if (detail::synchronizes_launches()) stream.synchronize();
}

}  // namespace

void stall(const Stream& stream) { streams_of(stream).stall(stream.native()); }
void resume(const Stream& stream) { streams_of(stream).resume(stream.native()); }

void fail_call(Device device, std::int64_t after) { backend_of(device).fail_call(after); }
void lose(Device device) { backend_of(device).lose("lost on request"); }
void isolate(Device device) { backend_of(device).isolate(); }
bool repair(Device device) { return backend_of(device).repair(); }

Context::Context(Device device)
    : backend_(&detail::Backend::start(
          std::make_unique<detail::SimBackend>(backend_of(device).device(), false))) {}

Context::~Context() {
  detail::reporting_errors([&] { static_cast<detail::SimBackend*>(backend_)->lose("destroyed"); });
}

const void* Context::allocate(std::span<const std::byte> contents) {
  auto& backend = *static_cast<detail::SimBackend*>(backend_);
  std::byte* address = backend.allocate(detail::Space::device, std::ssize(contents));
  if (!address) throw OutOfMemory{"cannot allocate " + detail::size_text(std::ssize(contents))};
  std::ranges::copy(contents, backend.writable(address, std::ssize(contents)));
  return address;
}

void queue_read(const Stream& stream, const void* address, std::span<std::byte> out,
                SourceLine where) {
  if (out.empty()) return;
  launch(stream, "queue_read", address, where, [=](detail::SimBackend& backend) {
    std::memcpy(out.data(), backend.readable(address, std::ssize(out)), out.size());
  });
}

void queue_write(const Stream& stream, void* address, std::span<const std::byte> in,
                 SourceLine where) {
  if (in.empty()) return;
  launch(stream, "queue_write", address, where, [=](detail::SimBackend& backend) {
    std::memcpy(backend.writable(address, std::ssize(in)), in.data(), in.size());
  });
}

void queue_wait(const Stream& stream, const void* sync_event) {
  if (!sync_event) return;
  backend_of(stream.device()).wait(stream.native(), *static_cast<void* const*>(sync_event));
}

}  // namespace nock::sim
