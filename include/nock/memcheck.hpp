/// Checked mode finds overruns, uses after free, double frees, leaks, and writes to shared batches,
/// in the memory that nock allocates.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "nock/wait.hpp"

namespace nock::memcheck {

enum class Mode {
  off,
  canary,     ///< Bad writes are found afterwards, from the bytes that they changed.
  guard,      ///< Bad reads and writes of device memory make the guilty kernel fault.
  sanitizer,  ///< Each buffer is an allocation of its own, for compute-sanitizer to watch.
};

/// Returns the current mode. It starts as `NOCK_MEMCHECK` says, or else as `sanitizer` under
/// compute-sanitizer, or else as `off`.
NOCK_API Mode mode();
/// Sets the mode for the memory that is allocated from now on.
NOCK_API void set_mode(Mode mode) noexcept;
NOCK_API const char* name(Mode mode) noexcept;
/// Throws `InvalidArgument` unless there is a mode of that name.
NOCK_API Mode mode_named(std::string_view name);

/// Waits for the devices and inspects every checked buffer. Throws `MemoryFault` for all that has
/// been found since it last threw, including what went to the error handler.
NOCK_API void verify(Patience patience = {});

/// Returns a line for each checked buffer that is not freed. At exit these go to stderr as leaks.
NOCK_API std::vector<std::string> live();

/// Lets an interpreter name its own source lines in reports: `hook` returns where its program is,
/// or an empty string. It may run on any thread. An interpreter need not free what it holds at
/// exit, so no leaks are reported once a hook is set.
NOCK_API void set_site_hook(std::function<std::string()> hook);

}  // namespace nock::memcheck
