#include "memory/ipc_hold.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/process.hpp"

namespace nock::detail {
namespace {

constinit std::atomic<int64_t> outstanding = 0;

class Loans {
 public:
  void push(Loan* loan) noexcept {
    const Lock lock{mutex_};
    loan->next = nullptr;
    (first_ ? last_->next : first_) = loan;
    last_ = loan;
    ++outstanding;
  }
  Loan* pop() noexcept {
    const Lock lock{mutex_};
    if (!first_) return nullptr;
    --outstanding;
    return std::exchange(first_, first_->next);
  }

 private:
  ForkSafeMutex mutex_;
  Loan* first_ = nullptr;
  Loan* last_ = nullptr;
};

}  // namespace

void end_loan(std::unique_ptr<Loan> loan) noexcept {
  if (!loan->recall()) immortal<Loans>().push(loan.release());
}

void recall_loans(int64_t most) noexcept {
  for (int64_t left = std::min<int64_t>(most, outstanding); left > 0; --left) {
    if (Loan* oldest = immortal<Loans>().pop()) end_loan(std::unique_ptr<Loan>{oldest});
  }
}

}  // namespace nock::detail
