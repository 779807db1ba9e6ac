/// What an audit collects: from the vendor, and from nock what the vendor cannot see.
#pragma once

#include <optional>

#include "nock/audit.hpp"

namespace nock::detail {

bool is_audited() noexcept;
/// These two do nothing unless an audit is open.
void note_copy(const AuditedCopy& copy) noexcept;
void note_wait(const char* prefix, const char* what) noexcept;

/// False if one is open already.
bool open_audit_log() noexcept;
/// No value if there was no memory for all of it.
std::optional<AuditReport> close_audit_log() noexcept;

/// A vendor's tracing, which calls `note_copy` and `note_wait` for as long as this object lives.
class Tracer {
 public:
  virtual ~Tracer() = default;
  /// Notes the copies that have ended. False if any records were dropped.
  virtual bool flush() = 0;
};

}  // namespace nock::detail
