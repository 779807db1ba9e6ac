#include "telemetry/error_handler.hpp"

#include <cstdio>
#include <string_view>

#include "base/process.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/log.hpp"

namespace nock {
namespace {

struct ErrorHandler : detail::Hook<void(const std::exception&)> {};

void call_handler(const std::exception& error) noexcept {
  detail::log(LogLevel::error, error.what());
  const auto handler = detail::immortal<ErrorHandler>().get();
  if (!handler) return detail::print_error(error.what());
  try {
    (*handler)(error);
  } catch (...) {
    detail::print_error("the error handler threw while handling the following error");
    detail::print_error(error.what());
  }
}

}  // namespace

void set_error_handler(std::function<void(const std::exception&)> handler) {
  detail::immortal<ErrorHandler>().install(std::move(handler));
}

void set_log_callback(std::function<void(LogLevel, std::string_view)> callback) {
  detail::immortal<detail::LogCallback>().install(std::move(callback));
}

void detail::print_error(const char* message) noexcept {
  static_cast<void>(std::fprintf(stderr, "nock: %s\n", message));
}

void detail::report_current_exception() noexcept {
  count(&Stats::release_errors);
  try {
    throw;
  } catch (const std::exception& error) {
    call_handler(error);
  } catch (...) {
    call_handler(std::bad_exception{});
  }
}

}  // namespace nock
