#include "memory/ipc_hold.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/process.hpp"

namespace nock::detail {
namespace {

constinit std::atomic<int64_t> outstanding = 0;

class IpcHolds {
 public:
  void push(IpcHold* hold) noexcept {
    const Lock lock{mutex_};
    hold->next = nullptr;
    IpcHold*& end = first_ ? last_->next : first_;
    end = hold;
    last_ = hold;
    ++outstanding;
  }
  IpcHold* pop() noexcept {
    const Lock lock{mutex_};
    if (!first_) return nullptr;
    --outstanding;
    return std::exchange(first_, first_->next);
  }

 private:
  ForkSafeMutex mutex_;
  IpcHold* first_ = nullptr;
  IpcHold* last_ = nullptr;
};

}  // namespace

void end_ipc_hold(std::unique_ptr<IpcHold> hold) noexcept {
  if (!hold->try_revoke()) immortal<IpcHolds>().push(hold.release());
}

void revoke_ipc_holds(int64_t most) noexcept {
  for (int64_t left = std::min<int64_t>(most, outstanding); left > 0; --left) {
    if (IpcHold* oldest = immortal<IpcHolds>().pop())
      end_ipc_hold(std::unique_ptr<IpcHold>{oldest});
  }
}

}  // namespace nock::detail
