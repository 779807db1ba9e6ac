/// Opaque, vendor-neutral handles for streams, events, IPC and devices.
#pragma once

#include <array>
#include <cstddef>

namespace nock::detail {

using StreamHandle = void*;
using EventHandle = void*;
/// Identifies memory or an event to another process.
using IpcHandle = std::array<std::byte, 64>;
/// Identifies a device to every process on a host, whichever devices each of them sees.
using DeviceIdentity = std::array<std::byte, 16>;

}  // namespace nock::detail
