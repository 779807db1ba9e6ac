/// Does the work for a device that has no kernels: the data is downloaded, the host works on it,
/// and the results are uploaded.
#pragma once

#include <functional>

#include "array/device_array.hpp"
#include "transfer/array_source.hpp"

namespace nock::detail {

/// Moves one array to the host, and results back. The array must outlive this object.
class HostFallback {
 public:
  /// Returns whether the host has to do the work on data at `location`.
  static bool is_needed(const ResolvedDevice& location) noexcept {
    return !is_host(location.space) && !location.can_compute();
  }
  /// Gives the lack of kernels as the receipt's reason. `done` is a verb for what the host did,
  /// such as "converted".
  static void explain(Receipt& receipt, const ResolvedDevice& location, const char* done);

  explicit HostFallback(const DeviceArray& data) : data_{&data} {}

  /// Has the host do `work` on the rows in view, and returns the result at their location. The
  /// receipt gets that route, and its reason as from `explain`.
  [[nodiscard]] DeviceArrayPtr run(
      const StreamRef& stream, Receipt& receipt, const char* done,
      const std::function<DeviceArray(const DeviceArrayPtr&)>& work) const;

  /// Returns a copy on the CPU of the rows in view. It follows the work on `stream`, if that is
  /// named.
  [[nodiscard]] DeviceArrayPtr download(const StreamRef& stream = {}) const;
  /// Returns the array byte for byte, faults and all, in copies that last as long as this object.
  /// `what` completes "waiting for".
  [[nodiscard]] DeviceArray mirror(const char* what);
  /// Copies the host's result to the location of the original array.
  [[nodiscard]] DeviceArrayPtr upload(const DeviceArray& result, const StreamRef& stream) const;

 private:
  std::array<const DeviceArray*, 1> data_;
  std::optional<ArraySource> mirrored_;
};

}  // namespace nock::detail
