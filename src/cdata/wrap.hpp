/// Turns an engine's raw buffers into Arrow's C structs.
#pragma once

#include <functional>

#include "cdata/owned.hpp"
#include "nock/buffers.hpp"
#include "nock/device.hpp"

namespace nock::detail {

struct Wrapped {
  /// The schema's strings point into the `Buffers` that it was made from.
  Owned<ArrowSchema> schema;
  /// Releasing the array calls the engine's `release`.
  Owned<ArrowDeviceArray> array;
};

/// Describes an engine's buffers in Arrow's structs, for import to check. Calls `release` on
/// failure.
Wrapped as_arrow(const Buffers& buffers, Device device, std::function<void()> release);

}  // namespace nock::detail
