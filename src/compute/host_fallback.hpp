/// Work for a device that has no kernels: the data goes down, the host works, and results go up.
#pragma once

#include "array/device_array.hpp"
#include "transfer/array_source.hpp"

namespace nock::detail {

/// It refers to the array that it is given.
class HostFallback {
 public:
  /// Whether the host has to do the work on data that lies there.
  static bool is_needed(const ResolvedDevice& location) noexcept {
    return !is_host(location.space) && !location.can_compute();
  }
  /// Makes that the receipt's reason. `done` is a verb for what the host did, such as "converted".
  static void explain(Receipt& receipt, const ResolvedDevice& location, const char* done);

  /// Copies follow the work on `stream`, if it is named.
  HostFallback(const DeviceArray& data, StreamRef stream)
      : data_{&data}, stream_(std::move(stream)) {}

  /// Returns a copy on the CPU of the rows in view.
  [[nodiscard]] DeviceArrayPtr download() const;
  /// Returns the array byte for byte, faults and all, in copies that last as long as this object.
  [[nodiscard]] DeviceArray mirror();
  /// Returns a copy of the host's result where the data lies.
  [[nodiscard]] DeviceArrayPtr upload(const DeviceArray& result) const;

 private:
  std::array<const DeviceArray*, 1> data_;
  StreamRef stream_;
  std::optional<ArraySource> mirrored_;
};

}  // namespace nock::detail
