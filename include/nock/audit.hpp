/// An audit records every copy and host wait in the process, whichever runtime made it, as CUPTI
/// sees them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "nock/span.hpp"
#include "nock/wait.hpp"

namespace nock {

/// One copy that an audit saw.
struct AuditedCopy {
  Memory from;
  Memory to;
  std::int64_t bytes;
  /// True if the call that made the copy did not return until the copy had ended.
  bool blocks;
};

/// The copies and waits that one audit saw.
struct NOCK_API AuditReport {
  /// The copies made by the copy engines and by nock's kernels, in no order. Other kernels are not
  /// seen.
  std::vector<AuditedCopy> copies;
  /// Each host wait, as the name of a CUDA function or a description of what nock waited for.
  std::vector<std::string> waits;

  /// These three return the bytes that were copied in each direction, as a `Receipt` counts them.
  [[nodiscard]] std::int64_t bytes_to_device() const noexcept;
  [[nodiscard]] std::int64_t bytes_to_host() const noexcept;
  [[nodiscard]] std::int64_t bytes_on_device() const noexcept;
  /// Returns a line for each kind of copy and of wait.
  [[nodiscard]] std::string text() const;
  /// Throws `CopyRequired`, with the lines of `text`, if anything was copied.
  void assert_zero_copy() const;
};

namespace detail {
class AuditSession;
}

/// Records copies and waits from its construction until `finish`. Only one audit can run at a time.
/// Starting and finishing both wait for the current GPU, which would invalidate a graph capture.
class NOCK_API Audit {
 public:
  /// Starts recording. Throws `DeviceUnavailable` without a GPU, and `Unsupported` if CUPTI is
  /// missing or in use. Throws `InvalidArgument` while a `HoldCollections` exists.
  Audit();
  ~Audit();
  Audit(const Audit&) = delete;
  Audit& operator=(const Audit&) = delete;

  /// Stops recording, and returns the report. Throws `Unsupported` if records were lost, which
  /// happens if another profiler starts meanwhile. A second call throws `InvalidArgument`.
  [[nodiscard]] AuditReport finish(Patience patience = {});

 private:
  std::unique_ptr<detail::AuditSession> session_;
};

}  // namespace nock
