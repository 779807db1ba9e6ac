/// Collects an audit's copies and waits: from the vendor, and from nock where the vendor is blind.
#pragma once

#include <optional>

#include "nock/audit.hpp"

namespace nock::detail {

bool is_audited() noexcept;
/// `note_copy` and `note_wait` do nothing unless an audit is open.
void note_copy(const AuditedCopy& copy) noexcept;
void note_wait(const char* prefix, const char* what) noexcept;

/// Starts collecting. Returns false if an audit is already open.
bool open_audit_log() noexcept;
/// Stops collecting and returns the report, or no value if memory ran out while recording it.
std::optional<AuditReport> close_audit_log() noexcept;

/// A vendor's tracing, which calls `note_copy` and `note_wait` for as long as this object lives.
class Tracer {
 public:
  virtual ~Tracer() = default;
  /// Notes the copies that have ended. Returns false if any records were dropped.
  virtual bool flush() = 0;
};

}  // namespace nock::detail
