#pragma once

#include "base/limits.hpp"
#include "nock/receipt.hpp"
#include "nock/stats.hpp"

namespace nock::detail {

using Counter = int64_t Stats::*;

void count(Counter counter, int64_t amount = 1) noexcept;

/// Tells what the calling thread has done since this object was made.
class Meter {
 public:
  Meter() noexcept;
  /// Adds the bytes and waits to `receipt`.
  void add_to(Receipt& receipt) const noexcept;

 private:
  Stats start_;
};

}  // namespace nock::detail
