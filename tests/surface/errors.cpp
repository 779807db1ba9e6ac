/// This file uses error.hpp, status.hpp, log.hpp and visibility.h.
#include <cstring>

#include "nock/error.hpp"
#include "nock/log.hpp"
#include "nock/status.hpp"
#include "nock/visibility.h"
#include "surface.hpp"

namespace surface {

struct NOCK_API Visible {};  // NOLINT(misc-use-internal-linkage)

namespace {

using namespace nock;

static_assert(
    counts_from(1, {ErrorCode::invalid_argument, ErrorCode::invalid_array, ErrorCode::copy_required,
                    ErrorCode::unsupported, ErrorCode::out_of_memory, ErrorCode::timeout,
                    ErrorCode::device_unavailable, ErrorCode::device_lost, ErrorCode::device_error,
                    ErrorCode::producer_error, ErrorCode::leased, ErrorCode::memory_fault}));
static_assert(counts_from(1, {LogLevel::info, LogLevel::warning, LogLevel::error}));
static_assert(SourceLine::here().line == __LINE__);
static_assert(SourceLine::here("a").file[0] == 'a' && SourceLine::here("a", 3).line == 3);
static_assert(SourceLine::unknown().file == nullptr);
static_assert(std::is_base_of_v<std::runtime_error, Error>);

template <class Alias, ErrorCode Code>
void use_error(bool is_retryable = false) {
  static_assert(std::is_same_v<Alias, ErrorOf<Code>> && std::is_base_of_v<Error, Alias>);
  same(Alias{"why"}.code(), Code);
  same(Alias{"why"}.retryable(), is_retryable);
  same(Alias{"why", 5}.vendor_code(), 5);
  same(Alias{"why", 5, somewhere}.where().line, somewhere.line);
}

void use_exceptions() {
  use_error<InvalidArgument, ErrorCode::invalid_argument>();
  use_error<InvalidArray, ErrorCode::invalid_array>();
  use_error<Unsupported, ErrorCode::unsupported>();
  use_error<OutOfMemory, ErrorCode::out_of_memory>(true);
  use_error<Timeout, ErrorCode::timeout>(true);
  use_error<DeviceUnavailable, ErrorCode::device_unavailable>();
  use_error<DeviceLost, ErrorCode::device_lost>();
  use_error<DeviceError, ErrorCode::device_error>();
  use_error<ProducerError, ErrorCode::producer_error>();
  use_error<Leased, ErrorCode::leased>(true);
  use_error<MemoryFault, ErrorCode::memory_fault>();

  same(Error{ErrorCode::timeout, "why"}.vendor_code(), 0);
  expect(std::strstr(Error{ErrorCode::timeout, "why", 5}.what(), "why") != nullptr);
  same(Error{ErrorCode::timeout, "why", 5, somewhere}.where().file, somewhere.file);
  same(CopyRequired{Reason::layout, "why"}.reason(), Reason::layout);
  same(CopyRequired{Reason::layout, "why", somewhere}.code(), ErrorCode::copy_required);
}

void use_status() {
  Status status;
  expect(status.ok() && status.error() == nullptr);
  status.or_throw();
  status.or_exit();
  try {
    throw Timeout{"why"};
  } catch (const Error&) {
    status = Status::of_current_exception();
  }
  const Status kept{status};
  same(kept.error()->code(), ErrorCode::timeout);
  expect_throw<Timeout>([&] { kept.or_throw(); });
}

void use_handlers() {
  int errors = 0;
  set_error_handler([&](const std::exception&) { ++errors; });
  ArrowDeviceArray array{};
  numbers().export_to(nullptr, &array);
  ArrowArray twin = array.array;
  array.array.release(&array.array);
  twin.release(&twin);
  set_error_handler({});
  same(errors, 1);

  LogLevel logged = LogLevel::error;
  set_log_callback([&](LogLevel level, std::string_view) { logged = level; });
  std::ignore = numbers().to(Device::named("sim"));
  set_log_callback({});
  same(logged, LogLevel::info);
}

}  // namespace

void use_errors() {
  use_exceptions();
  use_status();
  use_handlers();
}

}  // namespace surface
