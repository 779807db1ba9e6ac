/// Delays the reuse of released memory until the device has finished with it.
#pragma once

#include <functional>

#include "memory/backlog.hpp"
#include "memory/collection_permit.hpp"
#include "nock/memory.hpp"

namespace nock::detail {

/// Holds released allocations until no queued work can touch them.
///
/// Neither Arrow nor DLPack lets a consumer say that its kernels have finished. So memory that a
/// consumer has seen waits for a *fence*: an event that is recorded after its release, behind the
/// consumer's stream if that was promised, and otherwise behind *all* work on the device. The
/// latter invalidates a graph capture in progress, so only a user's thread records it, from a call
/// that takes in memory or from `trim`.
class Quarantine {
 public:
  explicit Quarantine(Backend& backend) : backend_(backend) {}

  /// Takes a released allocation, and destroys it at once if no work on it can be pending. The
  /// quarantine makes no vendor call here.
  void admit(std::unique_ptr<Allocation> allocation) noexcept;
  void add_use(Allocation& allocation, const EventPtr& event);
  void add_consumer(Allocation& allocation, const StreamRef& stream) noexcept;

  /// Records fences for the new arrivals, and releases whatever has finished. It never blocks.
  void collect();
  /// Collects, and goes on collecting for up to a second while the quarantine is over its limits.
  void await_room();
  /// Collects until nothing is left.
  void drain(Patience patience);
  void set_limits(const QuarantineLimits& limits);

  /// Removes a recent allocation that `suits` accepts, and whose pending work is all on `bound`.
  /// Later work on that stream may use it at once.
  std::unique_ptr<Allocation> reuse_on(const BoundStream& bound,
                                       const std::function<bool(const Allocation&)>& suits);

  /// Removes a recent allocation that `suits` accepts, and that only the stream with that id uses.
  template <class Suits>
  std::unique_ptr<Allocation> reuse_in_order(std::uint64_t stream_id, const Suits& suits) noexcept {
    return remove_recent(
        [&](const Allocation& each) { return each.stream_id_ == stream_id && suits(each); });
  }

  /// Returns whether no stream has work, by recording an event after all of them. Returns false if
  /// collections are held back.
  bool device_is_idle();
  [[nodiscard]] bool holds_any() const noexcept { return size_ > 0; }
  [[nodiscard]] int64_t own_bytes() const noexcept { return blocks_.bytes; }
  /// Returns whether a producer is waiting to have its array back.
  [[nodiscard]] bool holds_imports() const noexcept { return imports_.count > 0; }
  /// Returns whether one of those arrays is for the release thread to return.
  [[nodiscard]] bool holds_prompt_imports() const noexcept { return prompt_imports_ > 0; }

 private:
  class Pass;

  /// The quarantined memory of one kind of owner.
  struct Tally {
    [[nodiscard]] bool is_over() const noexcept;
    /// Stops `is_over` from being true until a little more has arrived, and logs why.
    void excuse(const Backend& backend) noexcept;

    const char* owner;
    const int64_t default_limit;
    std::atomic<int64_t> limit = default_limit;
    std::atomic<int64_t> excused = 0;
    std::atomic<int64_t> bytes = 0;
    std::atomic<int64_t> count = 0;
  };

  template <class Suits>
  std::unique_ptr<Allocation> remove_recent(const Suits& suits) noexcept {
    const Lock lock{mutex_};
    std::unique_ptr<Allocation> found{backlog_.remove_recent(suits)};
    if (!found) return nullptr;
    account(*found, -1);
    --size_;
    return found;
  }
  void account(const Allocation& allocation, int sign) noexcept;

  Backend& backend_;
  ForkSafeMutex mutex_;
  Backlog backlog_;
  /// The counts include what a collecting thread has taken out of `backlog_`. An allocation leaves
  /// `size_` only once it has been destroyed.
  std::atomic<int64_t> size_ = 0;
  std::atomic<int64_t> prompt_imports_ = 0;
  Tally blocks_{"nock's", gib};
  Tally imports_{"producers'", 512 * mib};
};

/// Blocks the host until no work can use the allocation, so that its release frees it at once. If
/// the wait fails or collections are held back, it returns false and leaves the waiting to the
/// quarantine.
bool await_device(Backend& backend, Allocation& allocation) noexcept;

}  // namespace nock::detail
