/// Implements `Status`, which carries an error as a value.
#include "nock/status.hpp"

#include <cstdio>
#include <cstdlib>

#include "telemetry/error_handler.hpp"

namespace nock {

Status Status::of_current_exception() {
  try {
    throw;
  } catch (const Error& error) {
    Status status;
    status.owner_ = std::current_exception();
    status.error_ = &error;
    return status;
  }
}

void Status::report_and_exit() const noexcept {
  detail::reporting_errors([&] { or_throw(); });
  static_cast<void>(std::fflush(nullptr));
  // Destructors would only add errors of their own, and every live buffer would be called a leak.
  std::_Exit(EXIT_FAILURE);
}

}  // namespace nock
