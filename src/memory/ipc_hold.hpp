/// Memory that other processes may be using. They cannot call back, so collections ask after them.
#pragma once

#include <memory>

#include "base/limits.hpp"

namespace nock::detail {

class IpcHold {
 public:
  virtual ~IpcHold() = default;
  /// True if nobody has it open, and then nobody can open it any more.
  virtual bool try_revoke() noexcept = 0;

  /// The next of those that are kept, so that keeping one needs no memory.
  IpcHold* next = nullptr;
};

/// Destroys it now, or else once it can be recalled.
void end_ipc_hold(std::unique_ptr<IpcHold> hold) noexcept;
/// Tries at most that many, in turn, since each try is a system call.
void revoke_ipc_holds(int64_t most) noexcept;

}  // namespace nock::detail
