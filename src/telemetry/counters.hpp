/// Updates the counters behind `stats()`, and measures one call's share of them for its receipt.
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

/// Measures the bytes that the calling thread has copied, and its host waits, since construction.
class Meter {
 public:
  Meter() noexcept;
  /// Sets the bytes and waits of `receipt`.
  void read_into(Receipt& receipt) const noexcept;

 private:
  std::array<int64_t, 5> start_;
};

}  // namespace nock::detail
