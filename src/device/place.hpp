#pragma once

#include <span>
#include <string_view>

#include "device/backend.hpp"
#include "nock/device.hpp"

namespace nock::detail {

/// A family of devices.
class Platform {
 public:
  virtual ~Platform() = default;
  /// At least one. Otherwise throws `DeviceUnavailable`, saying why.
  virtual int count() = 0;
  /// The calling thread's device.
  virtual int current() = 0;
  virtual Backend& backend(int index) = 0;
};

/// A name that users can give, such as "cuda_host".
struct DeviceKind {
  std::string_view name;
  ArrowDeviceType type;
  /// The Arrow id of index 0.
  int64_t first_id;
  Space space;
  Platform& (*platform)();
  bool is_software = false;
};

/// The CPU first, then in the order that "auto" tries them. Defined where backends are registered.
std::span<const DeviceKind> device_kinds() noexcept;

/// A `Device` resolved to the backend that serves it.
struct Place {
  Device device;
  /// Null for a device type that nock can only pass on.
  Backend* backend = nullptr;
  Space space = Space::device;

  static Place of(Device device);
  static Place cpu() { return of(Device::cpu()); }

  [[nodiscard]] bool is_cpu() const noexcept { return space == Space::pageable; }
  /// Throws `Unsupported`, saying what is missing, if there is none.
  [[nodiscard]] Backend& require_backend() const;

  friend bool operator==(const Place&, const Place&) = default;
};

/// Throws `InvalidArgument` unless the name could be that of a device, present or not.
void require_device_name(std::string_view name);

/// Whether the Arrow specification lists this device type.
bool is_known_device_type(ArrowDeviceType type) noexcept;

}  // namespace nock::detail
