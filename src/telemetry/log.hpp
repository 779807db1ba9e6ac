/// Sends log messages to the user's callback.
#pragma once

#include "base/process.hpp"
#include "base/strings.hpp"
#include "nock/log.hpp"
#include "telemetry/error_handler.hpp"

namespace nock::detail {

struct LogCallback : Hook<void(LogLevel, std::string_view)> {
  /// Prevents recursion: an exception from the callback is reported, and reports are logged.
  static inline thread_local bool is_running = false;
};

/// Logs the concatenated parts. The message is built only if a callback is installed.
template <class... Parts>
void log(LogLevel level, const Parts&... parts) noexcept {
  const auto callback = immortal<LogCallback>().get();
  if (!callback || LogCallback::is_running) return;
  LogCallback::is_running = true;
  reporting_errors([&] { (*callback)(level, str_cat(parts...)); });
  LogCallback::is_running = false;
}

}  // namespace nock::detail
