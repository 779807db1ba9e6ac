/// Bounds the memory that a loader uses.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "memory/block.hpp"

namespace nock::detail {

/// Counts the memory that a pass answers for. A batch counts until the consumer has moved on from
/// it, and again from its release until it can be reused. Batches that the consumer keeps do not
/// count.
class Budget {
 public:
  class Charge;

  /// The blocks of one batch.
  class Reservation {
   public:
    [[nodiscard]] int64_t bytes() const noexcept { return bytes_; }
    /// Stops counting the batch, because the consumer has asked for the next one.
    void mark_consumed() noexcept;

   private:
    friend Budget;
    std::vector<std::shared_ptr<Charge>> charges_;
    int64_t bytes_ = 0;
  };

  /// `staging` is memory that counts towards the cap whenever there is room for it.
  Budget(std::optional<int64_t> cap, int64_t staging);

  /// Returns whether the reservation's batch may have `bytes` more now. Throws `OutOfMemory` if it
  /// never may.
  [[nodiscard]] bool has_room(const Reservation& reservation, int64_t bytes) const;
  void charge(Reservation& reservation, Block& block);

 private:
  struct Totals {
    std::atomic<int64_t> ahead = 0;
    std::atomic<int64_t> released = 0;
  };

  std::optional<int64_t> cap_;
  int64_t staging_;
  std::shared_ptr<Totals> totals_ = std::make_shared<Totals>();
};

}  // namespace nock::detail
