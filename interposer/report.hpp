/// Writes what one process finds to the folder that `nock run` reads afterwards.
///
/// `NAME.findings` has a line of JSON for each distinct finding. `NAME` itself is mapped, and holds
/// 64-bit counts, so they survive any death of the process. `_cli/run/records.py` reads both.
#pragma once

#include <span>

#include "memory/checked/buffer.hpp"

namespace nock::run {

/// The first counts. Each later one says how often a finding came.
enum class Count : std::uint8_t { guarded, canaries_alone, launches, unfinished, not_listed };
void count(Count which, std::int64_t amount = 1);

/// A buffer as a finding shows it.
struct Subject {
  const detail::CheckedBuffer* buffer;
  bool is_freed;
};

struct Suspect {
  std::string kernel;
  std::vector<Subject> buffers = {};
};

struct Finding {
  enum class Kind : std::uint8_t {
    fault,
    /// The driver refused to launch the one kernel in `suspects`.
    failed_launch,
    /// The device has failed, in one of the `suspects`.
    device_fault,
    /// The driver has written a core dump for a device's fault, and is aborting the process.
    abort,
    /// Something went unchecked.
    warning,
  };

  std::string what;
  std::string detail = {};
  Kind kind = Kind::fault;
  detail::CallSite place = {};
  std::optional<Subject> subject = {};
  std::vector<Suspect> suspects = {};
};

/// Findings that differ only in their details and sizes are written once, and counted.
void report(const Finding& finding);
void warn(std::string what, std::string detail = {});

/// Returns the folder, which is empty unless the process runs under `nock run`.
const std::string& report_folder();

}  // namespace nock::run
