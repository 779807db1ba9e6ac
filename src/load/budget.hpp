/// Bounds the memory that a loader uses.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "device/resolved_device.hpp"
#include "memory/checked/buffer.hpp"

namespace nock::detail {

/// Returns the bytes of staging memory that uploads to `location` use.
int64_t staging_bytes(const ResolvedDevice& location) noexcept;
/// Returns how much memory a pool would give for these blocks.
int64_t pooled_bytes(std::span<const BufferRequest> blocks) noexcept;

/// Counts the memory that a pass answers for. A batch counts until the consumer has moved on from
/// it, and again from its release until it can be reused. Batches that the consumer keeps do not
/// count.
class Budget {
 public:
  class Charge;

  /// The blocks of one batch, or of several that were made together.
  class Reservation {
   public:
    Reservation() = default;
    Reservation(Reservation&&) noexcept = default;
    Reservation& operator=(Reservation&&) noexcept = default;
    /// A dictionary may outlive a reservation that no batch came to carry.
    ~Reservation() { mark_consumed(); }

    [[nodiscard]] int64_t bytes() const noexcept { return bytes_; }
    /// Stops counting the batch, because the consumer has asked for the next one.
    void mark_consumed() noexcept;

   private:
    friend Budget;
    std::vector<std::shared_ptr<Charge>> charges_;
    int64_t bytes_ = 0;
  };

  explicit Budget(std::optional<int64_t> cap) : cap_(cap) {}

  /// Sets the bytes of staging, windows or cache, which count whenever there is room for them.
  void set_aside(int64_t bytes) noexcept { set_aside_ = bytes; }

  /// Returns whether the reservation's batch may have `bytes` more now. Throws `OutOfMemory` if it
  /// never may.
  [[nodiscard]] bool has_room(const Reservation& reservation, int64_t bytes) const;
  void charge(Reservation& reservation, Block& block);
  /// Stops counting the batches that are released so far, unless there is a cap. Any thread may
  /// call this.
  void excuse() const noexcept;

 private:
  struct Totals {
    std::atomic<int64_t> ahead = 0;
    std::atomic<int64_t> released = 0;
    std::atomic<int64_t> excused = 0;
  };

  std::optional<int64_t> cap_;
  int64_t set_aside_ = 0;
  std::shared_ptr<Totals> totals_ = std::make_shared<Totals>();
};

}  // namespace nock::detail
