#pragma once

namespace nock::detail {

/// A named range on a profiler's timeline. It is defined with the backends, since NVTX is a
/// vendor's.
class TraceRange {
 public:
  /// `name` is a static string.
  explicit TraceRange(const char* name) noexcept;
  ~TraceRange();
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
};

}  // namespace nock::detail
