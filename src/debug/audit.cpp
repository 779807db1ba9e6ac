/// Implements `Audit`, which lists the copies and waits that really took place.
#include "nock/audit.hpp"

#include <algorithm>
#include <map>

#include "base/strings.hpp"
#include "device/bound_stream.hpp"
#include "device/resolved_device.hpp"
#include "memory/pool.hpp"
#include "memory/quarantine.hpp"
#include "memory/submission.hpp"
#include "telemetry/audit_log.hpp"

namespace nock {
namespace detail {

/// One running audit. A profiler can take CUPTI's records without notice, so the audit makes a
/// small copy at its start and its end, and trusts its list only if both are on it.
class AuditSession {
 public:
  AuditSession()
      : backend_(*ResolvedDevice::of(Device::named("cuda")).backend),
        pinned_(mark_in(Space::pinned)),
        on_device_(mark_in(Space::device)) {
    await_device({});
    if (!open_audit_log())
      throw Unsupported{"another audit is running, and there is one at a time"};
    try {
      tracer_ = backend_.start_tracer();
      mark({});
    } catch (...) {
      close();
      throw;
    }
  }
  ~AuditSession() {
    if (tracer_) close();
  }
  AuditSession(const AuditSession&) = delete;
  AuditSession& operator=(const AuditSession&) = delete;

  AuditReport finish(Patience patience) {
    mark(patience);
    const bool is_whole = tracer_->flush();
    std::optional<AuditReport> report = close();
    if (!is_whole || !report || !take_mark(*report) || !take_mark(*report)) {
      throw Unsupported{
          "the audit lost records, so it cannot tell what was copied; another profiler may have "
          "taken CUPTI meanwhile"};
    }
    return std::move(*report);
  }

 private:
  static constexpr int64_t mark_bytes = 509;

  BlockPtr mark_in(Space space) { return Pool::of(backend_, space).allocate(mark_bytes); }

  void await_device(Patience patience) {
    const CollectionPermit permit;
    if (!permit)
      throw InvalidArgument{"an audit cannot start or end while collections are held back"};
    HostWait wait{"the device, at an end of an audit", patience};
    wait.leave_uncounted();
    RecordedEvent::record_all(backend_)->synchronize(wait);
  }

  void mark(Patience patience) {
    Submission work{BoundStream::after(nullptr, backend_, {})};
    work.keep(pinned_);
    work.keep(on_device_);
    work.copy(on_device_->data(), pinned_->data(), mark_bytes);
    work.finish();
    await_device(patience);
  }

  static bool take_mark(AuditReport& report) noexcept {
    const auto found = std::ranges::find_if(report.copies, [](const AuditedCopy& it) {
      return it.bytes == mark_bytes && it.from == Space::pinned && it.to == Space::device;
    });
    if (found == report.copies.end()) return false;
    report.copies.erase(found);
    return true;
  }

  std::optional<AuditReport> close() noexcept {
    tracer_.reset();
    return close_audit_log();
  }

  Backend& backend_;
  BlockPtr pinned_;
  BlockPtr on_device_;
  std::unique_ptr<Tracer> tracer_;
};

}  // namespace detail

namespace {

std::int64_t bytes_between(const AuditReport& report, bool from_host, bool to_host) noexcept {
  std::int64_t bytes = 0;
  for (const AuditedCopy& copy : report.copies) {
    if (detail::is_host(copy.from) == from_host && detail::is_host(copy.to) == to_host)
      bytes += copy.bytes;
  }
  return bytes;
}

}  // namespace

std::int64_t AuditReport::bytes_to_device() const noexcept {
  return bytes_between(*this, true, false);
}
std::int64_t AuditReport::bytes_to_host() const noexcept {
  return bytes_between(*this, false, true);
}
std::int64_t AuditReport::bytes_on_device() const noexcept {
  return bytes_between(*this, false, false);
}

std::string AuditReport::text() const {
  std::map<std::string, std::int64_t> counts;
  for (const AuditedCopy& copy : copies) {
    ++counts[detail::str_cat("copy of ", detail::size_text(copy.bytes), " from ",
                             detail::space_name(copy.from), " to ", detail::space_name(copy.to),
                             " memory", copy.blocks ? ", blocking" : "")];
  }
  for (const std::string& wait : waits) ++counts["wait: " + wait];
  std::string lines;
  for (const auto& [line, times] : counts) {
    lines += detail::str_cat(lines.empty() ? "" : "\n", line,
                             times > 1 ? detail::str_cat(" (", times, " times)") : "");
  }
  return lines.empty() ? "no copy and no wait" : lines;
}

void AuditReport::assert_zero_copy() const {
  if (!copies.empty()) throw CopyRequired{Reason::none, "the audit saw copies:\n" + text() + "\n"};
}

Audit::Audit() : session_(std::make_unique<detail::AuditSession>()) {}
Audit::~Audit() = default;

AuditReport Audit::finish(Patience patience) {
  if (!session_) throw InvalidArgument{"the audit has finished already"};
  return std::exchange(session_, nullptr)->finish(patience);
}

}  // namespace nock
