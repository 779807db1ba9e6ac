/// Keeps memory that other processes may be using. They cannot call back, so collections poll.
#pragma once

#include <memory>

#include "base/limits.hpp"

namespace nock::detail {

/// Keeps exported memory alive for as long as another process has it open.
class IpcHold {
 public:
  virtual ~IpcHold() = default;
  /// Returns true if no process has the memory open, after which none can open it.
  virtual bool try_revoke() noexcept = 0;

  /// Links the list of pending holds, so that adding one allocates no memory.
  IpcHold* next = nullptr;
};

/// Destroys the hold now if it can be revoked, and otherwise keeps it for `revoke_ipc_holds`.
void end_ipc_hold(std::unique_ptr<IpcHold> hold) noexcept;
/// Tries to revoke at most `most` pending holds, in turn, since each try is a system call.
void revoke_ipc_holds(int64_t most) noexcept;

}  // namespace nock::detail
