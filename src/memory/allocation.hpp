/// Shared ownership of memory that queued device work may still be using.
#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "device/bound_stream.hpp"

namespace nock::detail {

class AllocationList;
class Backlog;
class Quarantine;

/// Observes the end of an allocation's life. Its methods may be called on any thread.
class Watcher {
 public:
  virtual ~Watcher() = default;
  /// Runs when the allocation's last holder has let go.
  virtual void on_release() noexcept = 0;
  /// Runs after `on_release`, once the memory may be used for something else.
  virtual void on_reuse() noexcept = 0;
};

/// Keeps memory alive: a block of a pool, or a producer's array. When its last holder lets go, it
/// passes through the quarantine unless no work on it can be pending.
class Allocation {
 public:
  /// `backend` is the one whose work may use the memory, if any.
  explicit Allocation(Backend* backend) { used_by(backend); }
  /// Gives the memory back. It never runs under one of nock's locks.
  virtual ~Allocation() { stop_watching(); }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  /// Sets the backend, if it was unknown at first. Call it before sharing the allocation.
  void used_by(Backend* backend);
  /// Notes that a foreign consumer has the address, and may queue work that nock cannot see.
  void mark_exported() noexcept { exported_.store(true, std::memory_order_relaxed); }
  /// Does the same for a consumer that uses only `stream`, if that is named. A release then waits
  /// for no other stream, unless another consumer had the memory too.
  void mark_exported(const StreamRef& stream) noexcept;
  /// Marks the memory as exported to a consumer that will not say when it has finished with it.
  void mark_escaped(const StreamRef& stream = {}) noexcept {
    escaped_ = true;
    mark_exported(stream);
  }
  /// Notes that nock queued work on the memory, and failed before it could record an event.
  void abandon() noexcept { abandoned_.store(true, std::memory_order_relaxed); }
  /// Notes that nock queued work on the memory, and that the work ends with `event`.
  void use_until(const EventPtr& event);
  /// Asks that a producer get its memory back without a further call to nock.
  void return_promptly();
  /// Promises that only the stream with that id uses the memory, so that this stream may reuse the
  /// memory as soon as it is released.
  void order_on(std::uint64_t stream_id) noexcept { stream_id_ = stream_id; }

  /// Sets the watcher. Call it before sharing the allocation.
  void watch(std::shared_ptr<Watcher> watcher) noexcept { watcher_ = std::move(watcher); }

  /// Returns whether work that no event in `uses` covers may be using the memory.
  [[nodiscard]] bool may_have_unseen_work() const noexcept {
    return may_have_work_on_any_stream() || has_consumer_stream_;
  }
  [[nodiscard]] bool may_have_work_on_any_stream() const noexcept {
    return exported_ || abandoned_;
  }
  /// Returns the stream to which a consumer has promised to keep such work, or null.
  [[nodiscard]] const StreamRef* consumer_stream() const noexcept {
    return has_consumer_stream_ ? &consumer_stream_ : nullptr;
  }
  [[nodiscard]] bool has_escaped() const noexcept { return escaped_; }
  [[nodiscard]] bool is_used_by(Backend& backend) const;
  /// Returns the events that end nock's work on the memory. Only a sole holder may call it.
  [[nodiscard]] const std::vector<EventPtr>& uses() const noexcept { return uses_; }

  /// Throws if the memory belonged to another process and was lost with it.
  virtual void probe() const {}
  /// Counts the allocations for which `probe` can throw.
  static inline std::atomic<int64_t> probed_count = 0;

  /// Returns the bytes that the allocation counts for in the statistics.
  [[nodiscard]] virtual int64_t counted_bytes() const noexcept { return 0; }
  /// Returns about how much of a producer's memory the allocation holds.
  [[nodiscard]] virtual int64_t producer_bytes() const noexcept { return 0; }
  /// Returns the address at which a lease writes the bytes that readers see at `address`. The two
  /// differ in guard mode, where readers get a read-only mapping.
  virtual std::byte* open_for_writing(const std::byte* address) {
    return const_cast<std::byte*>(address);
  }

 private:
  friend AllocationList;
  friend Backlog;
  friend Quarantine;
  template <class T>
  friend std::shared_ptr<T> make_allocation_ptr(std::unique_ptr<T> allocation);

  static void release(Allocation* allocation) noexcept;
  /// Runs when the last holder has just let go.
  virtual void on_release() noexcept {}
  /// Notes an event that follows all of the unseen work on a released allocation.
  void add_fence(const EventPtr& fence);
  void stop_watching() noexcept {
    if (const auto watcher = std::exchange(watcher_, nullptr)) watcher->on_reuse();
  }

  Quarantine* quarantine_ = nullptr;
  std::atomic<bool> exported_ = false;
  std::atomic<bool> escaped_ = false;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> is_prompt_ = false;
  std::atomic<bool> has_consumer_stream_ = false;
  StreamRef consumer_stream_;
  std::uint64_t stream_id_ = 0;
  std::vector<EventPtr> uses_;
  std::shared_ptr<Watcher> watcher_;
  Allocation* older_ = nullptr;
  Allocation* newer_ = nullptr;
};

using AllocationPtr = std::shared_ptr<Allocation>;

/// Every `AllocationPtr` must be made here. On failure, the allocation is released.
template <class T>
std::shared_ptr<T> make_allocation_ptr(std::unique_ptr<T> allocation) {
  return {allocation.release(), Allocation::release};
}

/// Holds the allocations that work will use while that work is being queued. If an error cuts it
/// short, they are abandoned, which keeps them until the whole device has passed that point.
class KeepAlive {
 public:
  KeepAlive() = default;
  ~KeepAlive();
  KeepAlive(const KeepAlive&) = delete;
  KeepAlive& operator=(const KeepAlive&) = delete;

  void add(const AllocationPtr& allocation);
  /// Lets go of the allocations, whose work ends with `event`. Pass null if it has already ended.
  void ends_with(const EventPtr& event);
  /// Lets go of the allocations. None of the work may still be pending.
  void clear() noexcept { allocations_.clear(); }

 private:
  std::vector<AllocationPtr> allocations_;
};

}  // namespace nock::detail
