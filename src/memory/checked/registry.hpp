/// Tracks checked buffers from their allocation until a while after they are freed.
#pragma once

#include <functional>
#include <list>

#include "memory/checked/buffer.hpp"

namespace nock::detail {

/// One backend's checked buffers: the live, the released and the recently freed.
///
/// No lock is held while a device works. An inspection takes copies of the entries, which keep the
/// memory alive, and its results count only for entries that have not changed meanwhile.
class CheckedRegistry {
 public:
  struct Entry;
  using Handle = std::shared_ptr<Entry>;
  using Faults = std::vector<std::string>;

  explicit CheckedRegistry(Backend& backend) : backend_(backend) {}

  Handle add(CheckedBuffer buffer);
  /// Records where the buffer was freed, unless a site is already recorded.
  void note_free(const Handle& buffer, CallSite site) noexcept;
  /// Notes that no work uses the buffer any more. It makes no vendor call.
  void release(const Handle& buffer) noexcept;

  /// Queues a checksum of each buffer that has none. Returns the event after that work, if any.
  EventPtr seal(std::span<const Handle> buffers, const EventPtr& ready, const StreamRef& stream);
  /// Inspects a sealed buffer, and drops its checksum.
  Faults unseal(const Handle& buffer);

  /// Inspects the released buffers, and poisons or unmaps them. Then inspects and forgets the
  /// oldest freed buffers: those over the limits, or all of them with `forget_all`.
  void sweep(bool forget_all, Faults& faults);
  void inspect_all(Faults& faults);

  /// Describes at most `most` buffers that match: the freed ones, newest first, then the live ones.
  std::vector<std::string> describe(const std::function<bool(const CheckedBuffer&)>& matches,
                                    std::size_t most, std::uint64_t at_launch = UINT64_MAX) const;

 private:
  using List = std::list<Handle>;
  struct Snapshot {
    Handle handle;
    CheckedBuffer value;
  };

  template <class Handles>
  std::vector<Snapshot> snapshots_of(const Handles& buffers) const;
  void inspect(std::span<const Snapshot> buffers, Faults& faults);
  bool claim_report(const Snapshot& inspected, CheckedBuffer::Part part);
  void retire(const List& released, Faults& faults);
  void drop_memory(Entry& entry) noexcept;
  List take_oldest(bool all);

  Backend& backend_;
  mutable ForkSafeMutex mutex_;
  List live_;
  List released_;
  /// The oldest freed buffer comes first.
  List freed_;
  int64_t poisoned_bytes_ = 0;
};

}  // namespace nock::detail
