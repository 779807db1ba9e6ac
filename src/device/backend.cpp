#include "device/backend.hpp"

#include "device/event_pool.hpp"
#include "device/stream_pool.hpp"
#include "telemetry/audit_log.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/log.hpp"

namespace nock::detail {
namespace {

constinit std::atomic<Backend*> newest_backend = nullptr;

}  // namespace

Backend::Backend(Device device, std::string name)
    : device_(device),
      name_(std::move(name)),
      event_pool_(std::make_unique<EventPool>(*this)),
      stream_pool_(std::make_unique<StreamPool>(*this)) {}

Backend::~Backend() = default;

Backend* Backend::first() noexcept { return newest_backend; }

Backend& Backend::start(std::unique_ptr<Backend> backend) noexcept {
  Backend* started = backend.release();
  while (!newest_backend.compare_exchange_weak(started->next_, started)) {
  }
  return *started;
}

std::unique_ptr<Tracer> Backend::start_tracer() {
  throw Unsupported{str_cat("an audit cannot trace ", name_)};
}

bool Backend::is_gone() const noexcept {
  return lost_ || (is_asynchronous() && generation_ != fork_generation());
}

void Backend::require_alive() const {
  if (!is_gone()) return;
  if (generation_ != fork_generation()) throw_forked(name_);
  const Lock lock{loss_mutex_};
  if (!first_loss_) return;
  throw DeviceLost{str_cat(name_, " is lost; the first error was: ", first_loss_->what()),
                   first_loss_->vendor_code()};
}

void Backend::mark_lost(const DeviceLost& cause, bool is_fault) noexcept {
  {
    const Lock lock{loss_mutex_};
    if (first_loss_) return;
    first_loss_ = cause;
    lost_ = true;
  }
  if (!is_fault) return;
  count(&Stats::device_losses);
  log(LogLevel::error, cause.what());
}

void Backend::forget_loss() noexcept {
  forget_context(context_key());
  const Lock lock{loss_mutex_};
  first_loss_.reset();
  lost_ = false;
}

void throw_forked(const std::string& what) {
  throw DeviceUnavailable{str_cat(what, " was in use before this process was forked, and does not ",
                                  "survive a fork; start processes with 'spawn' instead")};
}

}  // namespace nock::detail
