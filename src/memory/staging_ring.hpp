/// Pinned ring buffers that stage copies between pageable memory and a device.
#pragma once

#include <deque>

#include "device/bound_stream.hpp"

namespace nock::detail {

/// A ring of pinned memory with a stream of its own. That stream never waits for a user's stream,
/// so a stalled stream cannot hold up a ring.
///
/// Positions count bytes from the ring's creation, and wrap only in `at`.
class StagingRing {
 public:
  /// At this size, a line has left the writing core's cache before the copy engine reads it.
  static constexpr int64_t capacity = 32 * mib;
  /// Every position that the ring hands out is a multiple of this size.
  static constexpr int64_t granule = 64 * kib;

  [[nodiscard]] std::byte* at(int64_t position) const noexcept {
    return memory_ + (position % capacity);
  }
  [[nodiscard]] const BoundStream& stream() const noexcept { return stream_; }

  /// Bytes from `head` to `writable_end` are free.
  [[nodiscard]] int64_t head() const noexcept { return head_; }
  [[nodiscard]] int64_t writable_end() const noexcept { return tail_ + capacity; }
  /// Marks the bytes before `position` as in use until `event` is done.
  void advance_to(int64_t position, EventPtr event);
  /// Frees the oldest bytes in use, if their work has ended.
  bool free_oldest();

 private:
  friend class StagingRingLock;
  friend class StagingRings;

  struct Mark {
    int64_t position;
    EventPtr event;
  };

  void prepare(Backend& backend);
  void settle();

  BoundStream stream_{};
  std::byte* memory_ = nullptr;
  int64_t head_ = 0;
  int64_t tail_ = 0;
  std::deque<Mark> marks_;
  /// True if a transfer failed, and may have left work that no mark covers.
  bool unsettled_ = false;
  std::atomic<bool> taken_ = false;
};

/// A backend's rings. There are two, so that two threads can copy at once.
class StagingRings {
 public:
  explicit StagingRings(Backend& backend) : backend_(backend) {}

  /// Unpins the rings that no transfer is using.
  void trim();

 private:
  friend class StagingRingLock;

  /// Blocks the host until a ring is free.
  StagingRing& take();
  /// Takes the ring and runs `action`. Returns false if the ring is already taken, and gives it
  /// back if `action` throws.
  template <class Action>
  static bool try_with(StagingRing& ring, const Action& action);
  void unpin(StagingRing& ring);

  Backend& backend_;
  std::array<StagingRing, 2> rings_;
};

/// Holds one of a backend's two rings exclusively, for the length of a transfer.
class StagingRingLock {
 public:
  explicit StagingRingLock(Backend& backend);
  ~StagingRingLock();
  StagingRingLock(const StagingRingLock&) = delete;
  StagingRingLock& operator=(const StagingRingLock&) = delete;

  StagingRing& operator*() const noexcept { return ring_; }
  StagingRing* operator->() const noexcept { return &ring_; }

 private:
  StagingRing& ring_;
  int exceptions_at_start_;
};

}  // namespace nock::detail
