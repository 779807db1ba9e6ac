/// `Status` carries an error as a value, for code that does not want it thrown.
#pragma once

#include <exception>

#include "nock/error.hpp"

namespace nock {

/// Success, or an error that has not been thrown. Code that is built without exceptions can use it.
class [[nodiscard]] NOCK_API Status {
 public:
  /// The default status is success.
  Status() noexcept = default;
  /// Copies share the error. A move copies too, so `error` stays valid in a moved-from status.
  Status(const Status&) noexcept = default;
  Status& operator=(const Status&) noexcept = default;
  /// Returns the status of the `Error` that is being handled. Any other exception is rethrown.
  static Status of_current_exception();

  /// Returns true if there is no error.
  [[nodiscard]] bool ok() const noexcept { return error_ == nullptr; }
  /// Returns the error, which is valid while this object lives, or null on success.
  [[nodiscard]] const Error* error() const noexcept { return error_; }

  /// Throws the error, if there is one.
  void or_throw() const {
    if (error_) std::rethrow_exception(owner_);
  }
  /// If there is an error, gives it to the error handler, which by default writes to stderr, and
  /// exits with 1.
  void or_exit() const noexcept {
    if (error_) report_and_exit();
  }

 private:
  [[noreturn]] void report_and_exit() const noexcept;

  std::exception_ptr owner_;
  const Error* error_ = nullptr;
};

}  // namespace nock
