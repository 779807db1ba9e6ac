/// Marks named ranges on a profiler's timeline.
#pragma once

namespace nock::detail {

/// A vendor's functions for marking a range, such as NVTX's. Its backend sets them at library load.
struct TraceHooks {
  void (*push)(const char* name) = nullptr;
  void (*pop)() = nullptr;
};

inline constinit TraceHooks trace_hooks;

/// Marks its own lifetime as a range, if the build has a vendor's hooks.
class TraceRange {
 public:
  /// `name` is a static string.
  explicit TraceRange(const char* name) noexcept {
    if (trace_hooks.push) trace_hooks.push(name);
  }
  ~TraceRange() {
    if (trace_hooks.pop) trace_hooks.pop();
  }
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
};

}  // namespace nock::detail
