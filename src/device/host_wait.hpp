/// Waits on the host with a timeout, and lets the user interrupt the wait.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>

#include "base/clock.hpp"
#include "nock/wait.hpp"

namespace nock::detail {

/// Marks the calling thread as one of nock's own, whose waits end soon after `stop` is set.
class BackgroundThread {
 public:
  struct Stopped : std::exception {};

  explicit BackgroundThread(const std::atomic<bool>& stop) noexcept;
  ~BackgroundThread();
  BackgroundThread(const BackgroundThread&) = delete;
  BackgroundThread& operator=(const BackgroundThread&) = delete;

  static bool is_current() noexcept;
};

/// Paces a polling loop, because vendors offer no wait with a timeout. The loop counts as one host
/// wait if it ever pauses.
class HostWait {
 public:
  /// `what` is a static string that completes the phrase "waiting for".
  explicit HostWait(const char* what, Patience patience = {}) noexcept
      : what_(what), patience_(patience) {}
  ~HostWait();
  HostWait(const HostWait&) = delete;
  HostWait& operator=(const HostWait&) = delete;

  /// Spins at first and sleeps later. Throws `Timeout`, or whatever the interrupt check throws.
  void pause();
  /// Counts and throws as `pause` does, but does not pause, for a caller that has a better way to
  /// sleep. Returns how long it has waited.
  Clock::duration check();
  /// Restarts the timeout. Call it when the awaited work has advanced.
  void progress() noexcept;
  /// Leaves this wait out of the count, because checked mode's waits must not change a receipt.
  void leave_uncounted() noexcept { counted_ = true; }

 private:
  const char* what_;
  Patience patience_;
  bool counted_ = false;
  bool stalled_ = false;
  Clock::time_point stalled_since_;
  Clock::time_point last_check_;
};

}  // namespace nock::detail
