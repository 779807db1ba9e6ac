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
  /// Fills `out` with the bytes of a buffer, starting at byte `offset`. `buffer` is the producer's
  /// own pointer, unchanged, so it can be a handle rather than an address.
  std::function<void(Device device, const void* buffer, std::int64_t offset,
                     std::span<std::byte> out)>
      read;
};

/// Makes nock use `callbacks` to wait for and to read arrays of this device type, even if it has a
/// backend for the type. This applies to arrays that are imported from now on. nock keeps the
/// callbacks, and two empty ones remove them. Throws `InvalidArgument` for the CPU's type, or if
/// only one callback is given.
NOCK_API void set_device_callbacks(ArrowDeviceType type, DeviceCallbacks callbacks);

}  // namespace nock
