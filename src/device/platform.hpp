/// The registry of device kinds, through which a name such as "cuda:0" finds its backend.
#pragma once

#include <span>
#include <string_view>

#include "device/backend.hpp"

namespace nock::detail {

/// A family of devices, such as the CUDA GPUs, with a backend for each.
class Platform {
 public:
  virtual ~Platform() = default;
  /// Returns the number of devices. Throws `DeviceUnavailable`, saying why, if there are none.
  virtual int count() = 0;
  /// Returns the index of the calling thread's current device.
  virtual int current() = 0;
  virtual Backend& backend(int index) = 0;
  /// Throws `DeviceUnavailable`, saying why, if "auto" and lists should pass over the device. Some
  /// faults show only when its backend starts.
  virtual void require_usable(int index) { backend(index); }
  /// Returns whether the machine has a GPU of this family, even if `count` throws.
  virtual bool has_gpu() { return false; }
  /// Returns false for a device that cannot be used, or that nobody would want unless they name it,
  /// such as an emulated one. It starts no backend.
  virtual bool is_listed(int /*index*/) { return true; }
  /// Returns a device's identity without starting a backend. Only platforms with `Ipc` need it.
  virtual DeviceIdentity identity(int /*index*/) { return {}; }
};

/// A kind of device that users can name, such as "cuda_host".
struct DeviceKind {
  std::string_view name;
  ArrowDeviceType type;
  /// The Arrow device id that index 0 maps to.
  int64_t first_id;
  Space space;
  Platform& (*platform)();
  bool is_tried_by_auto = false;
  bool is_optional = false;
};

/// Lists the CPU first, and the other kinds in the order that "auto" tries them.
/// backends/registry.cpp sets the list when the library loads, so that no code here names a vendor.
inline constinit std::span<const DeviceKind> device_kinds;

}  // namespace nock::detail
