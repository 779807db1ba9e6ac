/// Callbacks let an application read arrays for nock on devices that nock has no backend for.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "nock/device.hpp"

namespace nock {

/// The functions through which nock reads arrays on a kind of device such as Metal. Any thread may
/// call them, and what they throw reaches the caller of nock.
struct DeviceCallbacks {
  /// Returns whether an array's `sync_event` has fired. It may block for `timeout`, which can be
  /// zero.
  std::function<bool(Device device, void* sync_event, std::chrono::nanoseconds timeout)> wait;
  /// Fills `out` from byte `offset` of a buffer. `buffer` is the producer's pointer as it was
  /// given, so it can be a handle.
  std::function<void(Device device, const void* buffer, std::int64_t offset,
                     std::span<std::byte> out)>
      read;
};

/// Makes nock wait for and copy arrays of this device type through `callbacks`, even if it has a
/// backend for the type. It applies to arrays imported from now on. Two empty callbacks undo it.
NOCK_API void set_device_callbacks(ArrowDeviceType type, DeviceCallbacks callbacks);

}  // namespace nock
