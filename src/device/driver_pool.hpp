/// The optional backend interface for a vendor's own pool of device memory.
#pragma once

#include <cstddef>

#include "base/limits.hpp"

namespace nock::detail {

/// Device memory that goes back to the driver without waiting for any stream, unlike the memory of
/// `Backend::allocate`. Neither call disturbs a graph capture.
class DriverPool {
 public:
  virtual ~DriverPool() = default;

  /// Returns memory that any stream may use at once, or null when out of memory.
  virtual std::byte* take(int64_t bytes) = 0;
  /// Makes the memory available to the rest of the system. No queued work may use it any more.
  virtual void give_back(std::byte* memory, int64_t bytes) = 0;
};

}  // namespace nock::detail
