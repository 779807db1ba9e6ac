/// Declares the exceptions that nock throws, and the handler for errors that cannot be thrown.
///
/// A function's comment names the errors that are particular to it. These can come from any call:
///
/// - `OutOfMemory`, if it allocates.
/// - `Timeout`, if it waits on the host.
/// - `DeviceUnavailable`, `DeviceLost` or `DeviceError`, if it uses a device.
/// - `CopyRequired`, if it needs a copy under `Copy::never`.
/// - `Leased`, if it uses the data of a batch whose lease is open.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "nock/receipt.hpp"

namespace nock {

/// The kind of an error. Each kind has an exception below, such as `InvalidArgument`.
enum class NOCK_API ErrorCode {
  invalid_argument = 1,
  invalid_array,  ///< Imported data breaks Arrow's or DLPack's specification.
  copy_required,
  unsupported,  ///< nock cannot do this with this type or on this device.
  out_of_memory,
  timeout,             ///< A wait on the host took too long. The data is still valid.
  device_unavailable,  ///< The device or its driver is missing.
  device_lost,         ///< The device had a fatal error, and every later call on it fails.
  device_error,        ///< A call to the driver failed, but the device still works.
  producer_error,      ///< An imported stream failed, or a share has ended.
  leased,              ///< A lease is still open, or one of its tensors is still alive.
  memory_fault,        ///< nock found an overrun, a use after free or a double free.
};

/// The file and line where an error was raised. As a default argument, it is the caller's line.
struct SourceLine {
  const char* file;
  int line;

  /// Returns the caller's line.
  static constexpr SourceLine here(const char* file = __builtin_FILE(),
                                   int line = __builtin_LINE()) noexcept {
    return {file, line};
  }
  /// Returns a value that names no line.
  static constexpr SourceLine unknown() noexcept { return {nullptr, 0}; }
};

/// The base of everything that nock throws, apart from `std::bad_alloc`.
class NOCK_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, int vendor_code = 0,
        SourceLine where = SourceLine::here());

  /// Returns the kind of the error.
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  /// Returns the driver's status or the producer's errno value, or else 0.
  [[nodiscard]] int vendor_code() const noexcept { return vendor_code_; }
  /// Returns the line that raised the error.
  [[nodiscard]] SourceLine where() const noexcept { return where_; }
  /// Returns whether the same call can succeed later. That is so for `OutOfMemory`, `Timeout` and
  /// `Leased`, unless the message says that retrying cannot help.
  [[nodiscard]] bool retryable() const noexcept;

 private:
  ErrorCode code_;
  int vendor_code_;
  SourceLine where_;
};

/// An error of one kind. Catch it by one of the names below.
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

/// The call needed a copy, which the caller ruled out or the interface cannot make.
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
/// nock keeps it, and may call it on any thread. An empty handler restores the default, which
/// writes to stderr.
NOCK_API void set_error_handler(std::function<void(const std::exception&)> handler);

}  // namespace nock
