#pragma once

#include <functional>

#include "cdata/owned.hpp"
#include "nock/buffers.hpp"
#include "nock/device.hpp"

namespace nock::detail {

struct Wrapped {
  /// Its strings are those of the `Buffers`.
  Owned<ArrowSchema> schema;
  /// Releasing it calls the engine's `release`.
  Owned<ArrowDeviceArray> array;
};

/// An engine's buffers as Arrow's structs, for import to check. Calls `release` on failure.
Wrapped as_arrow(const Buffers& buffers, Device device, std::function<void()> release);

}  // namespace nock::detail
