#include "device/host_wait.hpp"

#include <algorithm>
#include <thread>

#include "base/process.hpp"
#include "base/strings.hpp"
#include "nock/error.hpp"
#include "telemetry/audit_log.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/log.hpp"

namespace nock {
namespace {

using namespace std::chrono_literals;

struct InterruptCheck : detail::Hook<void()> {};

constinit thread_local const std::atomic<bool>* background_stop = nullptr;

std::chrono::duration<double> default_patience() {
  static const double seconds = detail::positive_setting("NOCK_TIMEOUT").value_or(300);
  return std::chrono::duration<double>{seconds};
}

}  // namespace

void set_interrupt_check(std::function<void()> check) {
  detail::immortal<InterruptCheck>().install(std::move(check));
}

namespace detail {

BackgroundThread::BackgroundThread(const std::atomic<bool>& stop) noexcept {
  background_stop = &stop;
}
BackgroundThread::~BackgroundThread() { background_stop = nullptr; }
bool BackgroundThread::is_current() noexcept { return background_stop != nullptr; }

HostWait::~HostWait() { progress(); }

void HostWait::progress() noexcept {
  if (!stalled_) return;
  stalled_ = false;
  count(&Stats::host_wait_ns, std::chrono::nanoseconds{Clock::now() - stalled_since_}.count());
}

Clock::duration HostWait::check() {
  const auto now = Clock::now();
  if (!counted_) {
    counted_ = true;
    count(&Stats::host_waits);
    note_wait("nock, for ", what_);
  }
  if (!stalled_) {
    stalled_ = true;
    stalled_since_ = now;
    if (last_check_ == Clock::time_point{}) last_check_ = now;
  }
  const auto waited = now - stalled_since_;
  if (waited >= (patience_ ? *patience_ : default_patience())) {
    count(&Stats::timeouts);
    log(LogLevel::warning, "timed out waiting for ", what_);
    throw Timeout{str_cat("gave up after ", waited / 1ms, " ms of waiting for ", what_,
                          "; retrying may help")};
  }
  if (now - last_check_ > 20ms) {
    last_check_ = now;
    if (background_stop && *background_stop) throw BackgroundThread::Stopped{};
    if (const auto interrupt = immortal<InterruptCheck>().get()) (*interrupt)();
  }
  return waited;
}

void HostWait::pause() {
  const auto waited = check();
  // A sleep overshoots by tens of microseconds, which only a long wait can afford.
  if (waited < 50us) {
    cpu_relax();
  } else if (waited < 2ms) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(std::min<Clock::duration>(waited / 64, 1ms));
  }
}

}  // namespace detail
}  // namespace nock
