#pragma once

#include <deque>

#include "device/bound_stream.hpp"

namespace nock::detail {

/// Pinned memory through which pageable data crosses the link, with a stream of its own. That
/// stream never waits for a user's, so a stalled stream cannot hold a ring.
///
/// Positions count bytes from the ring's creation, and wrap only in `at`.
class StagingRing {
 public:
  /// Large enough that a line has left the writing core's cache before the copy engine reads it.
  static constexpr int64_t capacity = 32 * mib;
  /// Positions handed out are multiples of this.
  static constexpr int64_t granule = 64 * kib;

  [[nodiscard]] std::byte* at(int64_t position) const noexcept {
    return memory_ + (position % capacity);
  }
  [[nodiscard]] const BoundStream& stream() const noexcept { return stream_; }

  /// Bytes from `head` to `writable_end` are free.
  [[nodiscard]] int64_t head() const noexcept { return head_; }
  [[nodiscard]] int64_t writable_end() const noexcept { return tail_ + capacity; }
  /// The bytes before `position` are in use until `event` is done.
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
  /// A transfer failed, and may have left work that no mark covers.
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
  /// Takes the ring, unless it is taken or `action` throws.
  template <class Action>
  static bool try_with(StagingRing& ring, const Action& action);
  void unpin(StagingRing& ring);

  Backend& backend_;
  std::array<StagingRing, 2> rings_;
};

/// The sole use of one of a backend's two rings, for the length of a transfer.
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
