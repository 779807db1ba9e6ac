#include "device/callbacks.hpp"

#include "base/strings.hpp"
#include "device/resolved_device.hpp"

namespace nock {
namespace detail {
namespace {

struct Registered : std::array<Shared<DeviceCallbacks>, ARROW_DEVICE_HEXAGON + 1> {};

/// This flag spares every import a lock in the many programs that register nothing.
constinit std::atomic<bool> has_any = false;

}  // namespace

std::shared_ptr<const DeviceCallbacks> callbacks_for(ArrowDeviceType type) noexcept {
  return has_any && is_known_device_type(type) ? immortal<Registered>()[type].get() : nullptr;
}

std::shared_ptr<const DeviceCallbacks> require_callbacks(Device device) {
  if (auto found = callbacks_for(device.type())) return found;
  throw Unsupported{
      str_cat("nock has no backend for ", device.name(),
              ", so it cannot read, write or wait for that memory; it can hold it, ",
              "select columns and export it, and copy it after set_device_callbacks")};
}

}  // namespace detail

void set_device_callbacks(ArrowDeviceType type, DeviceCallbacks callbacks) {
  using namespace detail;
  if (!is_known_device_type(type) || type == ARROW_DEVICE_CPU) {
    throw InvalidArgument{
        str_cat("callbacks need an Arrow device type other than the CPU, not ", type)};
  }
  if (!callbacks.wait != !callbacks.read) throw InvalidArgument{"give both callbacks, or neither"};
  immortal<Registered>()[type].set(
      callbacks.wait ? std::make_shared<const DeviceCallbacks>(std::move(callbacks)) : nullptr);
  has_any = true;
}

}  // namespace nock
