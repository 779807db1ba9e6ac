/// Looks up the callbacks that an application registered for devices without a backend.
#pragma once

#include <memory>

#include "nock/callbacks.hpp"

namespace nock::detail {

/// Returns the callbacks for a device type, or null if the application has registered none.
std::shared_ptr<const DeviceCallbacks> callbacks_for(ArrowDeviceType type) noexcept;
/// Returns the callbacks for a device, or throws `Unsupported` if there are none.
std::shared_ptr<const DeviceCallbacks> require_callbacks(Device device);

}  // namespace nock::detail
