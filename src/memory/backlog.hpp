/// Sorts a quarantine's allocations by what they wait for, and finds those whose wait is over.
#pragma once

#include <list>
#include <optional>

#include "memory/allocation_list.hpp"

namespace nock::detail {

/// Keeps a queue for each stream. A stream's events end in order, so only a queue's oldest entry
/// is asked about, and a pass costs the same however many wait behind it. It is not thread-safe.
class Backlog {
 public:
  void add(Allocation& allocation) noexcept { arrivals_.push(allocation); }
  /// Moves all of `newer` here, without allocating or freeing memory.
  void append(Backlog& newer) noexcept;

  /// Records the fences that are missing, where that is permitted, and moves the allocations that
  /// no work can use any more to `finished`.
  void advance(Backend& backend, AllocationList& finished);
  void move_all_to(AllocationList& finished) noexcept;

  /// Removes a recent allocation that `suits` accepts, or returns null.
  template <class Suits>
  Allocation* remove_recent(const Suits& suits) noexcept {
    if (Allocation* found = arrivals_.remove_recent(suits)) return found;
    for (Queue& queue : queues_) {
      if (Allocation* found = queue.entries.remove_recent(suits)) return found;
    }
    return nullptr;
  }

 private:
  /// An event that an allocation waits for.
  struct Awaited {
    /// False for a fence that no collection has recorded yet.
    bool is_recorded = true;
    /// A context-wide event has no stream, and neither has a producer's.
    std::optional<StreamHandle> stream;

    friend bool operator==(const Awaited&, const Awaited&) = default;
  };

  struct Queue {
    Awaited awaited;
    AllocationList entries;
  };

  static std::optional<Awaited> awaited_by(const Allocation& allocation) noexcept;
  Queue* find(const Awaited& awaited) noexcept;
  /// Moves the oldest entry of `from` to where it belongs. Returns false if that is `from`.
  bool move_oldest(AllocationList& from, AllocationList& finished);
  void fence(Backend& backend, Queue& queue, AllocationList& finished);

  AllocationList arrivals_;
  std::list<Queue> queues_;
};

}  // namespace nock::detail
