/// Resolves device names and Arrow device ids to backends.
#pragma once

#include <string_view>

#include "device/backend.hpp"
#include "device/platform.hpp"
#include "nock/device.hpp"

namespace nock::detail {

/// A `Device` resolved to the backend that serves it.
struct ResolvedDevice {
  Device device;
  /// The backend is null for a device whose data nock can only pass on, or read through callbacks.
  Backend* backend = nullptr;
  Space space = Space::device;

  static ResolvedDevice of(Device device);
  /// Resolves the device that a producer names. Unlike `of`, it leaves `backend` null if callbacks
  /// serve the device type, or if an optional backend is unavailable.
  static ResolvedDevice of_import(Device device);
  static ResolvedDevice cpu() { return of(Device::cpu()); }

  [[nodiscard]] bool is_cpu() const noexcept { return space == Space::pageable; }
  /// Returns whether kernels can work on this device's data without moving it to the host.
  [[nodiscard]] bool can_compute() const noexcept { return backend && backend->kernels(); }
  /// Returns the backend. Throws `Unsupported`, saying what is missing, if there is none.
  [[nodiscard]] Backend& require_backend() const;

  friend bool operator==(const ResolvedDevice&, const ResolvedDevice&) = default;
};

/// Returns the identity of a device, whose backend must support `Ipc`.
DeviceIdentity identity_of(Device device);
/// Returns the device with that identity, under its index in this process. Throws
/// `DeviceUnavailable` if the process does not see it.
Device device_with(ArrowDeviceType type, const DeviceIdentity& identity);

/// Throws `InvalidArgument` unless the name could be that of a device, present or not.
void require_device_name(std::string_view name);

/// Returns whether the Arrow specification lists this device type.
bool is_known_device_type(ArrowDeviceType type) noexcept;

}  // namespace nock::detail
