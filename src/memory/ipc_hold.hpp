/// Memory that other processes may be using. They cannot call back, so collections ask after them.
#pragma once

#include <memory>

#include "base/limits.hpp"

namespace nock::detail {

class Loan {
 public:
  virtual ~Loan() = default;
  /// True if nobody has it open, and then nobody can open it any more.
  virtual bool recall() noexcept = 0;

  /// The next of those that are kept, so that keeping one needs no memory.
  Loan* next = nullptr;
};

/// Destroys it now, or else once it can be recalled.
void end_loan(std::unique_ptr<Loan> loan) noexcept;
/// Tries at most that many, in turn, since each try is a system call.
void recall_loans(int64_t most) noexcept;

}  // namespace nock::detail
