/// Every copy and host wait in the process, whichever runtime made it, as CUPTI sees them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "nock/span.hpp"
#include "nock/wait.hpp"

namespace nock {

struct AuditedCopy {
  Memory from;
  Memory to;
  std::int64_t bytes;
  /// The call that made it did not return until it had ended.
  bool blocks;
};

struct NOCK_API AuditReport {
  /// Those of the copy engines and of nock's kernels, in no order. Other kernels are not seen.
  std::vector<AuditedCopy> copies;
  /// A CUDA function's name, or what nock waited for.
  std::vector<std::string> waits;

  /// As a receipt counts them.
  [[nodiscard]] std::int64_t bytes_to_device() const noexcept;
  [[nodiscard]] std::int64_t bytes_to_host() const noexcept;
  [[nodiscard]] std::int64_t bytes_on_device() const noexcept;
  /// A line for each kind of copy and of wait.
  [[nodiscard]] std::string text() const;
  /// Throws `CopyRequired`, with those lines, if anything was copied.
  void assert_zero_copy() const;
};

namespace detail {
class AuditSession;
}

/// Records from its construction to `finish`. There is one at a time. Both ends wait for the
/// current GPU, which would destroy a graph capture.
class NOCK_API Audit {
 public:
  /// Throws `DeviceUnavailable` without a GPU, and `Unsupported` if CUPTI is missing or in use.
  Audit();
  ~Audit();
  Audit(const Audit&) = delete;
  Audit& operator=(const Audit&) = delete;

  /// Throws `Unsupported` if records were lost, as when another profiler started meanwhile.
  [[nodiscard]] AuditReport finish(Patience patience = {});

 private:
  std::unique_ptr<detail::AuditSession> session_;
};

}  // namespace nock
