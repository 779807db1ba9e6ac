/// Reports errors that cannot be thrown to a caller, such as those in a release.
#pragma once

#include <exception>

namespace nock::detail {

/// Prints to stderr, whichever error handler is installed.
void print_error(const char* message) noexcept;

/// Counts the exception being handled, and passes it to the error handler.
void report_current_exception() noexcept;

/// Runs `action` and reports any exception, for destructors and callbacks, which cannot throw.
template <class Action>
void reporting_errors(const Action& action) noexcept {
  try {
    action();
  } catch (...) {
    report_current_exception();
  }
}

}  // namespace nock::detail
