/// Checked mode finds overruns, uses after free, double frees, leaks, and writes to shared batches,
/// in the memory that nock allocates.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "nock/wait.hpp"

namespace nock::memcheck {

/// How nock watches the memory that it allocates.
enum class Mode {
  off,
  canary,     ///< Bad writes are found afterwards, from the bytes that they changed.
  guard,      ///< Bad reads and writes of device memory make the guilty kernel fault.
  sanitizer,  ///< Each buffer is an allocation of its own, for compute-sanitizer to watch.
};

/// Returns the current mode. At first that is the one that `NOCK_MEMCHECK` names. Without the
/// variable, it is `sanitizer` under compute-sanitizer, and otherwise `off`. Throws
/// `InvalidArgument` if the variable names no mode.
NOCK_API Mode mode();
/// Sets the mode for the memory that is allocated from now on.
NOCK_API void set_mode(Mode mode) noexcept;
/// Returns the mode's name, as a static string.
NOCK_API const char* name(Mode mode) noexcept;
/// Returns the mode of that name. Throws `InvalidArgument` if there is none.
NOCK_API Mode mode_named(std::string_view name);

/// Waits for the devices, and inspects every checked buffer. Throws one `MemoryFault` that lists
/// every fault found since it last threw, including those that went to the error handler.
NOCK_API void verify(Patience patience = {});

/// Returns a line for each checked buffer that is not freed. At exit these go to stderr as leaks.
NOCK_API std::vector<std::string> live();

/// Lets an interpreter name its own source lines in reports. nock keeps `hook`, and may call it on
/// any thread. It returns the line that the interpreted program is at, or an empty string. Once a
/// hook is set, no leaks are reported at exit, because an interpreter need not free what it holds.
NOCK_API void set_site_hook(std::function<std::string()> hook);

}  // namespace nock::memcheck
