/// An application can receive nock's log messages through a callback.
#pragma once

#include <functional>
#include <string_view>

#include "nock/visibility.h"

namespace nock {

/// How serious a message is.
enum class LogLevel {
  info = 1,  ///< A copy or a fallback, with its reason.
  warning,   ///< A timeout, a quarantine that stays over its limit, or a GPU left for the CPU.
  error,     ///< A lost device, or an error that could not be thrown.
};

/// Sends log messages to `callback`, which nock keeps. It may run on any thread, and must not call
/// nock. `message` is valid only during the call. An empty callback turns logging off.
NOCK_API void set_log_callback(std::function<void(LogLevel, std::string_view message)> callback);

}  // namespace nock
