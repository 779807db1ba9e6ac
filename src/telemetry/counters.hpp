#pragma once

#include "base/limits.hpp"
#include "nock/receipt.hpp"
#include "nock/span.hpp"
#include "nock/stats.hpp"

namespace nock::detail {

using Counter = int64_t Stats::*;

void count(Counter counter, int64_t amount = 1) noexcept;
void count(Reason reason) noexcept;
void count_copy(Memory from, Memory to, int64_t bytes) noexcept;

/// Tells what the calling thread has done since this object was made.
class Meter {
 public:
  Meter() noexcept;
  /// Sets the bytes and waits of `receipt`.
  void read_into(Receipt& receipt) const noexcept;

 private:
  std::array<int64_t, 5> start_;
};

}  // namespace nock::detail
