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
  /// False for a device that nobody would want unless they name it, such as an emulated one.
  virtual bool is_listed(int /*index*/) { return true; }
  /// For a platform whose backends have a `Ipc`. It starts none of them.
  virtual DeviceIdentity identity(int /*index*/) { return {}; }
};

/// A name that users can give, such as "cuda_host".
struct DeviceKind {
  std::string_view name;
  ArrowDeviceType type;
  /// The Arrow id of index 0.
  int64_t first_id;
  Space space;
  Platform& (*platform)();
  bool is_tried_by_auto = false;
  bool is_optional = false;
};

/// The CPU first, then in the order that "auto" tries them. Defined where backends are registered.
std::span<const DeviceKind> device_kinds() noexcept;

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
