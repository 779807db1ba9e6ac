/// Sets how long nock's waits on the host may last, and how they are interrupted.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "nock/visibility.h"

namespace nock {

/// How long the host may block. The default is `NOCK_TIMEOUT` seconds, or else five minutes.
using Patience = std::optional<std::chrono::duration<double>>;

/// `check` runs on a blocked thread about every 20 ms, and ends the wait by throwing.
NOCK_API void set_interrupt_check(std::function<void()> check);

}  // namespace nock
