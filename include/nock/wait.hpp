/// Sets how long nock's waits on the host may last, and how they are interrupted.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "nock/visibility.h"

namespace nock {

/// How long the host may block before a call throws `Timeout`. The default is `NOCK_TIMEOUT`
/// seconds, or else five minutes.
using Patience = std::optional<std::chrono::duration<double>>;

/// Sets a function that can interrupt a wait, for example on Ctrl-C. nock keeps `check`, and calls
/// it on a blocked thread about every 20 ms. An exception from it ends the wait, and reaches the
/// caller.
NOCK_API void set_interrupt_check(std::function<void()> check);

}  // namespace nock
