#include "device/fallback_warning.hpp"

#include <atomic>

#include "base/process.hpp"
#include "nock/device.hpp"
#include "telemetry/error_handler.hpp"
#include "telemetry/log.hpp"

namespace nock::detail {
namespace {

constinit std::atomic<bool (*)(const char*)> fallback_warning_handler = nullptr;
constinit std::atomic<bool> has_warned_of_fallback = false;

}  // namespace

void set_fallback_warning_handler(bool (*handler)(const char* message)) noexcept {
  fallback_warning_handler = handler;
}

void warn_of_cpu_fallback(const std::string& reasons) {
  if (has_warned_of_fallback.exchange(true)) return;
  try {
    const std::string message = "using the CPU, although this machine has a GPU: " + reasons;
    const auto handler = fallback_warning_handler.load();
    if (handler && handler(message.c_str())) return;
    if (immortal<LogCallback>().get()) return log(LogLevel::warning, message);
    print_error(message.c_str());
  } catch (...) {
    // A warning that is an error must stop every call, and not only the first.
    has_warned_of_fallback = false;
    throw;
  }
}

}  // namespace nock::detail
