#pragma once

#include <exception>

namespace nock::detail {

/// To stderr, whatever the error handler.
void print_error(const char* message) noexcept;

/// Counts the exception being handled, and passes it to the error handler.
void report_current_exception() noexcept;

/// For destructors and callbacks, which cannot throw.
template <class Action>
void reporting_errors(const Action& action) noexcept {
  try {
    action();
  } catch (...) {
    report_current_exception();
  }
}

}  // namespace nock::detail
