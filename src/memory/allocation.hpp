#pragma once

#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "device/bound_stream.hpp"

namespace nock::detail {

class Quarantine;

/// Follows the end of an allocation, on whichever threads that comes.
class Watcher {
 public:
  virtual ~Watcher() = default;
  /// Its last holder has let go.
  virtual void on_release() noexcept = 0;
  /// And now the memory may be used for something else.
  virtual void on_reuse() noexcept = 0;
};

/// Keeps memory alive: a block of a pool, or a producer's array. When its last holder lets go, it
/// passes through the quarantine unless no work on it can be pending.
class Allocation {
 public:
  /// `backend` is the one whose work may use the memory, if any.
  explicit Allocation(Backend* backend) { used_by(backend); }
  /// Gives the memory back. Never runs under a lock of nock's.
  virtual ~Allocation() { stop_watching(); }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  /// Names the backend, where that was not known at first. Call before sharing it.
  void used_by(Backend* backend);
  /// A foreign consumer has the address, and may queue work that nock cannot see.
  void mark_exported() noexcept { exported_.store(true, std::memory_order_relaxed); }
  /// The same, and it will not say when it has finished with the address.
  void mark_escaped() noexcept { escaped_ = exported_ = true; }
  /// nock queued work on it, and failed before it could record a fence.
  void abandon() noexcept { abandoned_.store(true, std::memory_order_relaxed); }
  /// nock queued work on it, which ends with `event`.
  void use_until(const EventPtr& event);
  /// Consumers use no other stream, so no other need be waited for. Call before sharing it.
  void confine_to(const StreamRef& stream) noexcept { scope_ = stream; }
  /// Only work on the stream with that id uses it, so that stream may have it again at once.
  void order_on(std::uint64_t stream_id) noexcept { stream_id_ = stream_id; }

  /// Call before sharing it.
  void watch(std::shared_ptr<Watcher> watcher) noexcept { watcher_ = std::move(watcher); }

  [[nodiscard]] bool is_exported() const noexcept { return exported_ || abandoned_; }
  [[nodiscard]] bool has_escaped() const noexcept { return escaped_; }
  [[nodiscard]] bool is_used_by(Backend& backend) const;
  /// For the sole holder alone.
  [[nodiscard]] const std::vector<EventPtr>& uses() const noexcept { return uses_; }

  /// Throws if the memory has gone with another process.
  virtual void probe() const {}
  /// How many allocations that can happen to.
  static inline std::atomic<int64_t> perishable = 0;

  /// What it counts for in the statistics.
  [[nodiscard]] virtual int64_t pool_bytes() const noexcept { return 0; }
  /// The address through which its rightful writer may change what readers see at `address`.
  virtual std::byte* open_for_writing(const std::byte* address) {
    return const_cast<std::byte*>(address);
  }

 private:
  friend Quarantine;
  template <class T>
  friend std::shared_ptr<T> make_allocation_ptr(std::unique_ptr<T> allocation);

  static void release(Allocation* allocation) noexcept;
  /// Its last holder has just let go.
  virtual void on_release() noexcept {}
  void stop_watching() noexcept {
    if (const auto watcher = std::exchange(watcher_, nullptr)) watcher->on_reuse();
  }

  Quarantine* quarantine_ = nullptr;
  std::atomic<bool> exported_ = false;
  std::atomic<bool> escaped_ = false;
  std::atomic<bool> abandoned_ = false;
  StreamRef scope_;
  std::uint64_t stream_id_ = 0;
  std::vector<EventPtr> uses_;
  std::shared_ptr<Watcher> watcher_;
  /// The next in the quarantine, so that a release needs no memory.
  Allocation* next_ = nullptr;
};

using AllocationPtr = std::shared_ptr<Allocation>;

/// The only way to make an `AllocationPtr`. On failure the allocation is released.
template <class T>
std::shared_ptr<T> make_allocation_ptr(std::unique_ptr<T> allocation) {
  return {allocation.release(), Allocation::release};
}

/// The allocations that work being queued will use. If the work is cut short by an error, they
/// are abandoned, which keeps them until the whole device has passed that point.
class KeepAlive {
 public:
  KeepAlive() = default;
  ~KeepAlive();
  KeepAlive(const KeepAlive&) = delete;
  KeepAlive& operator=(const KeepAlive&) = delete;

  void add(const AllocationPtr& allocation);
  /// All of the work ends with `event`; null if it has ended already.
  void ends_with(const EventPtr& event);
  /// None of the work can be pending.
  void clear() noexcept { allocations_.clear(); }

 private:
  std::vector<AllocationPtr> allocations_;
};

}  // namespace nock::detail
