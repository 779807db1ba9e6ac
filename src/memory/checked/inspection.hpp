/// Looks for damage in any number of checked buffers, with one launch.
#pragma once

#include "memory/checked/buffer.hpp"

namespace nock::detail {

class Inspection {
 public:
  struct Found {
    /// The buffer's index among those that were inspected.
    std::size_t buffer = 0;
    CheckedBuffer::Part part = {};
    Damage damage;
  };

  /// Queues the launch on one of nock's own streams. The buffers must outlive this object.
  Inspection(Backend& backend, std::vector<const CheckedBuffer*> buffers);

  [[nodiscard]] bool is_done() const { return !check_ || check_->is_done(); }
  /// Waits for the launch, and returns what it found.
  [[nodiscard]] std::vector<Found> findings() const;

 private:
  std::vector<const CheckedBuffer*> buffers_;
  /// For each byte range of the check, this has its buffer's index and its part.
  std::vector<std::pair<std::size_t, CheckedBuffer::Part>> subjects_;
  std::optional<PatternCheck> check_;
};

}  // namespace nock::detail
