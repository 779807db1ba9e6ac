/// `DeviceBarrier` turns `hipDeviceSynchronize` into something that can be polled.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>

#include "memory/quarantine.hpp"

namespace nock::detail::rocm {

/// HIP has no event that follows all of a device's work, only a wait for it that has no timeout.
/// The barrier's own thread does that wait, so that other threads can poll.
class DeviceBarrier {
 public:
  explicit DeviceBarrier(std::function<void()> synchronize)
      : synchronize_(std::move(synchronize)) {}

  /// Returns a number for which `has_passed` is true once the work queued so far has finished.
  std::uint64_t request();
  /// Returns whether that request is complete. If the wait failed, throws its error, once.
  [[nodiscard]] bool has_passed(std::uint64_t number);

 private:
  void serve() noexcept;

  std::function<void()> synchronize_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_thread_ = false;
  std::uint64_t requested_ = 0;
  std::uint64_t passed_ = 0;
  /// The permit is held during the wait, which would invalidate a graph capture, so that
  /// `HoldCollections` waits for it to end.
  std::optional<CollectionPermit> permit_;
  /// The error of the last wait. The thread does not try again until `has_passed` has thrown it.
  std::exception_ptr failure_;
};

}  // namespace nock::detail::rocm
