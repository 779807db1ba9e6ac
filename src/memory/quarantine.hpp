/// Delays the reuse of released memory until the device has finished with it.
#pragma once

#include <functional>
#include <utility>

#include "memory/allocation.hpp"

namespace nock::detail {

/// Holds released allocations until no queued work can touch them.
///
/// Neither Arrow nor DLPack lets a consumer say that its kernels have finished. So memory that a
/// consumer has seen waits for an event after *all* work on the device, recorded after its release.
/// That event invalidates a graph capture in progress, so `admit` never records it. `collect` and
/// `drain` do, and only on a user's thread, from a call that takes in memory or from `trim`.
class Quarantine {
 public:
  explicit Quarantine(Backend& backend) : backend_(backend) {}

  /// Takes a released allocation, and destroys it at once if no work on it can be pending. The
  /// quarantine makes no vendor call here.
  void admit(std::unique_ptr<Allocation> allocation) noexcept;
  void add_use(Allocation& allocation, const EventPtr& event);

  /// Records events for the new arrivals, and releases whatever has finished. It never blocks.
  void collect();
  /// Collects until nothing is left.
  void drain(Patience patience);
  /// Removes an allocation that `suits` accepts, and whose pending work is all nock's own, on
  /// `bound`. Later work on that stream may use it at once.
  std::unique_ptr<Allocation> reuse_on(const BoundStream& bound,
                                       const std::function<bool(const Allocation&)>& suits);

  /// Removes a recent allocation that `suits` accepts, and that only the stream with that id uses.
  template <class Suits>
  std::unique_ptr<Allocation> reuse_in_order(std::uint64_t stream_id, const Suits& suits) noexcept {
    const Lock lock{mutex_};
    Allocation** link = &first_;
    for (int looked = 0; *link && looked < 32; ++looked, link = &(*link)->next_) {
      if ((*link)->stream_id_ != stream_id || !suits(**link)) continue;
      account(**link, -1);
      return std::unique_ptr<Allocation>{std::exchange(*link, (*link)->next_)};
    }
    return nullptr;
  }

  /// Returns whether no stream has work, by recording an event after all of them. Returns false if
  /// collections are held back.
  bool device_is_idle();
  [[nodiscard]] bool holds_any() const noexcept { return size_ > 0; }
  /// Returns whether a producer is waiting to have its array back.
  [[nodiscard]] bool holds_imports() const noexcept { return imports_ > 0; }

 private:
  class List;

  void record_events(List& list);
  bool record_on_own_stream(Allocation& allocation);
  void release_finished(List& list);
  void account(const Allocation& allocation, int sign) noexcept;

  Backend& backend_;
  ForkSafeMutex mutex_;
  Allocation* first_ = nullptr;
  /// `size_` and `imports_` include what a collecting thread has taken off the list.
  std::atomic<int64_t> size_ = 0;
  std::atomic<int64_t> imports_ = 0;
};

/// Blocks the host until no work can use the allocation, so that its release frees it at once. If
/// the wait fails or collections are held back, it returns false and leaves the waiting to the
/// quarantine.
bool await_device(Backend& backend, Allocation& allocation) noexcept;

bool collections_are_held() noexcept;

/// While a permit is true, its thread may make calls that would invalidate a graph capture. It is
/// false under `HoldCollections`, and on a `BackgroundThread` thread.
class CollectionPermit {
 public:
  CollectionPermit() noexcept;
  ~CollectionPermit();
  CollectionPermit(const CollectionPermit&) = delete;
  CollectionPermit& operator=(const CollectionPermit&) = delete;

  explicit operator bool() const noexcept { return granted_; }

 private:
  bool granted_ = false;
};

}  // namespace nock::detail
