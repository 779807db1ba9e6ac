#include "telemetry/audit_log.hpp"

#include <utility>

#include "base/process.hpp"

namespace nock::detail {
namespace {

constinit std::atomic<bool> is_open = false;

struct Log {
  ForkSafeMutex mutex;
  std::optional<AuditReport> report;
};

template <class Add>
void note(const Add& add) noexcept {
  if (!is_audited()) return;
  Log& log = immortal<Log>();
  const Lock lock{log.mutex};
  try {
    if (log.report) add(*log.report);
  } catch (const std::exception&) {
    log.report.reset();
  }
}

}  // namespace

bool is_audited() noexcept { return is_open.load(std::memory_order_relaxed); }

void note_copy(const AuditedCopy& copy) noexcept {
  note([&](AuditReport& report) { report.copies.push_back(copy); });
}

void note_wait(const char* prefix, const char* what) noexcept {
  note([&](AuditReport& report) { report.waits.push_back(std::string{prefix} + what); });
}

bool open_audit_log() noexcept {
  Log& log = immortal<Log>();
  const Lock lock{log.mutex};
  if (is_open.exchange(true)) return false;
  log.report.emplace();
  return true;
}

std::optional<AuditReport> close_audit_log() noexcept {
  Log& log = immortal<Log>();
  const Lock lock{log.mutex};
  is_open = false;
  return std::exchange(log.report, std::nullopt);
}

}  // namespace nock::detail
