/// Declares the exceptions that nock throws, and the handler for errors that cannot be thrown.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "nock/receipt.hpp"

namespace nock {

enum class NOCK_API ErrorCode {
  invalid_argument = 1,
  invalid_array,
  copy_required,
  unsupported,
  out_of_memory,
  timeout,
  device_unavailable,
  device_lost,
  device_error,    ///< A vendor call failed, and the device still works.
  producer_error,  ///< A foreign stream failed; `vendor_code` is its errno value.
  leased,          ///< A lease, or one of its tensors, is in the way.
  memory_fault,    ///< An overrun, a use after free, or the like.
};

/// Where an error was raised. As a default argument, it is the caller's line.
struct SourceLine {
  const char* file;
  int line;

  static constexpr SourceLine here(const char* file = __builtin_FILE(),
                                   int line = __builtin_LINE()) noexcept {
    return {file, line};
  }
  static constexpr SourceLine unknown() noexcept { return {nullptr, 0}; }
};

/// The base of everything that nock throws, apart from `std::bad_alloc`.
class NOCK_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, int vendor_code = 0,
        SourceLine where = SourceLine::here());

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  /// Returns the driver's or the producer's own status, or 0.
  [[nodiscard]] int vendor_code() const noexcept { return vendor_code_; }
  [[nodiscard]] SourceLine where() const noexcept { return where_; }
  /// Returns whether the same call can succeed later.
  [[nodiscard]] bool retryable() const noexcept {
    return code_ == ErrorCode::out_of_memory || code_ == ErrorCode::timeout ||
           code_ == ErrorCode::leased;
  }

 private:
  ErrorCode code_;
  int vendor_code_;
  SourceLine where_;
};

template <ErrorCode Code>
class NOCK_API ErrorOf : public Error {
 public:
  explicit ErrorOf(const std::string& message, int vendor_code = 0,
                   SourceLine where = SourceLine::here())
      : Error(Code, message, vendor_code, where) {}
};

using InvalidArgument = ErrorOf<ErrorCode::invalid_argument>;
using InvalidArray = ErrorOf<ErrorCode::invalid_array>;
using Unsupported = ErrorOf<ErrorCode::unsupported>;
using OutOfMemory = ErrorOf<ErrorCode::out_of_memory>;
using Timeout = ErrorOf<ErrorCode::timeout>;
using DeviceUnavailable = ErrorOf<ErrorCode::device_unavailable>;
using DeviceLost = ErrorOf<ErrorCode::device_lost>;
using DeviceError = ErrorOf<ErrorCode::device_error>;
using ProducerError = ErrorOf<ErrorCode::producer_error>;
using Leased = ErrorOf<ErrorCode::leased>;
using MemoryFault = ErrorOf<ErrorCode::memory_fault>;

class NOCK_API CopyRequired : public Error {
 public:
  CopyRequired(Reason reason, const std::string& message, SourceLine where = SourceLine::here())
      : Error(ErrorCode::copy_required, message, 0, where), reason_(reason) {}

  /// Returns the reason that the copy's receipt would have given.
  [[nodiscard]] Reason reason() const noexcept { return reason_; }

 private:
  Reason reason_;
};

/// Sets the handler for errors that cannot be thrown: those in destructors and release callbacks.
/// It may run on any thread. An empty handler restores the default, which writes to stderr.
NOCK_API void set_error_handler(std::function<void(const std::exception&)> handler);

}  // namespace nock
