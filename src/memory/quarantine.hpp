#pragma once

#include <functional>
#include <utility>

#include "memory/allocation.hpp"

namespace nock::detail {

/// Holds released allocations until no queued work can touch them.
///
/// Neither Arrow nor DLPack lets a consumer say that its kernels have finished. So memory that a
/// consumer has seen waits for a fence behind *all* work on the device, recorded after its release.
/// That fence destroys a graph capture in progress, so only `collect` and `drain` record it, and
/// they are called only on a user's thread, from a call that takes in memory or from `trim`.
class Quarantine {
 public:
  explicit Quarantine(Backend& backend) : backend_(backend) {}

  /// Makes no vendor call. Releases the allocation at once if nothing can be pending.
  void admit(std::unique_ptr<Allocation> allocation) noexcept;
  void add_use(Allocation& allocation, const EventPtr& event);

  /// Fences the new arrivals, and releases whatever has finished. Never blocks.
  void collect();
  /// Collects until nothing is left.
  void drain(Patience patience);
  /// Removes an allocation that `suits`, and whose pending work is all nock's own, on `bound`.
  /// Later work on that queue may use it at once.
  std::unique_ptr<Allocation> reuse_on(const BoundStream& bound,
                                       const std::function<bool(const Allocation&)>& suits);

  /// Removes one of the latest allocations that `suits`, and that is ordered on that stream.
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

  /// Whether no stream has work. This records the fence too; false if collections are held back.
  bool device_is_idle();
  [[nodiscard]] bool holds_any() const noexcept { return size_ > 0; }
  /// Whether a producer is waiting to have its array back.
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
  /// These two include what a collecting thread has taken off the list.
  std::atomic<int64_t> size_ = 0;
  std::atomic<int64_t> imports_ = 0;
};

/// Blocks the host until no work can use the allocation, so that its release frees it at once. If
/// that fails or collections are held back, it returns false, and leaves that to the quarantine.
bool await_device(Backend& backend, Allocation& allocation) noexcept;

bool collections_are_held() noexcept;

/// Leave to make calls that would destroy a graph capture. False under `HoldCollections`, and on a
/// `Background` thread.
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
