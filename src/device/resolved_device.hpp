#pragma once

#include <string_view>

#include "device/backend.hpp"
#include "device/platform.hpp"
#include "nock/device.hpp"

namespace nock::detail {

/// A `Device` resolved to the backend that serves it.
struct ResolvedDevice {
  Device device;
  /// Null for a device that nock can only pass on, or read through callbacks.
  Backend* backend = nullptr;
  Space space = Space::device;

  static ResolvedDevice of(Device device);
  /// For memory that a producer says is there.
  static ResolvedDevice of_import(Device device);
  static ResolvedDevice cpu() { return of(Device::cpu()); }

  [[nodiscard]] bool is_cpu() const noexcept { return space == Space::pageable; }
  /// Whether work on its data can be done without moving that to the host.
  [[nodiscard]] bool can_compute() const noexcept { return backend && backend->kernels(); }
  /// Throws `Unsupported`, saying what is missing, if there is none.
  [[nodiscard]] Backend& require_backend() const;

  friend bool operator==(const ResolvedDevice&, const ResolvedDevice&) = default;
};

/// For a device whose backend has a `Ipc`.
DeviceIdentity identity_of(Device device);
/// That device, under the index that it has in this process. Throws `DeviceUnavailable`.
Device device_with(ArrowDeviceType type, const DeviceIdentity& identity);

/// Throws `InvalidArgument` unless the name could be that of a device, present or not.
void require_device_name(std::string_view name);

/// Whether the Arrow specification lists this device type.
bool is_known_device_type(ArrowDeviceType type) noexcept;

}  // namespace nock::detail
