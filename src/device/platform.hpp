/// The registry of device kinds, through which a name such as "cuda:0" finds its backend.
#pragma once

#include <span>
#include <string_view>

#include "device/backend.hpp"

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

/// The CPU comes first, and the others in the order that "auto" tries them. backends/registry.cpp
/// sets this when the library loads, so that no code here names a vendor.
inline constinit std::span<const DeviceKind> device_kinds;

}  // namespace nock::detail
