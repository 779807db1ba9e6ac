/// `DeviceBarrier` stands in for the context-wide event where a driver has none.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "device/handles.hpp"
#include "memory/collection_permit.hpp"

namespace nock::detail {

/// HIP, and CUDA before 12.5, have no event that follows all of a device's work, only a wait for it
/// that has no timeout. The barrier's own thread does that wait, so that other threads can poll.
/// That thread never ends, so a barrier that has been used must not be destroyed.
class DeviceBarrier {
 public:
  explicit DeviceBarrier(std::function<void()> synchronize)
      : synchronize_(std::move(synchronize)) {}

  /// Makes `event` pending until the work queued so far has finished. The driver is not told.
  void record(EventHandle event);
  /// Call this before the event is recorded on a stream, or destroyed.
  void forget(EventHandle event);
  /// If a wait for the device has failed, this or `record` throws its error, once.
  [[nodiscard]] bool is_pending(EventHandle event);
  /// Blocks the host while the event is pending, since no stream can wait for the barrier.
  void wait(EventHandle event);

 private:
  void throw_if_failed();
  void serve() noexcept;

  std::function<void()> synchronize_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_thread_ = false;
  /// Each record has a number, so that a wait ends only those that were made before it began.
  std::uint64_t records_ = 0;
  std::map<EventHandle, std::uint64_t> pending_;
  /// The thread waits for the device while there is a permit. That wait would invalidate a graph
  /// capture, and the permit makes `HoldCollections` wait for it to end.
  std::optional<CollectionPermit> permit_;
  std::exception_ptr failure_;
};

}  // namespace nock::detail
