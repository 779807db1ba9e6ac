/// Division by a number that is fixed before a launch, which a GPU would otherwise do slowly.
#pragma once

#include "types/element.hpp"

namespace nock::detail {

/// Divides by multiplying with a reciprocal. Dividend times divisor must be below 2^31.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(unsigned value) : value_(value), reciprocal_((0x80000000U / value) + 1) {}

  [[nodiscard]] NOCK_HOST_DEVICE unsigned value() const { return value_; }
  [[nodiscard]] NOCK_HOST_DEVICE unsigned divide(unsigned dividend) const {
    return static_cast<unsigned>((std::uint64_t{2 * dividend} * reciprocal_) >> 32U);
  }

 private:
  unsigned value_ = 1;
  unsigned reciprocal_ = 0x80000001U;
};

}  // namespace nock::detail
