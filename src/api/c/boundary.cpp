#include "api/c/boundary.hpp"

#include "base/strings.hpp"

namespace nock::c {
namespace {

static_assert(static_cast<int>(ErrorCode::invalid_argument) == NOCK_INVALID_ARGUMENT &&
              static_cast<int>(ErrorCode::timeout) == NOCK_TIMEOUT &&
              static_cast<int>(ErrorCode::memory_fault) == NOCK_MEMORY_FAULT);
static_assert(static_cast<int>(Copy::always) == NOCK_COPY_ALWAYS &&
              static_cast<int>(LogLevel::error) == NOCK_LOG_ERROR);

/// Keeps the exception itself, so that noting an error needs no memory.
struct LastError {
  std::exception_ptr exception;
  const char* message = "";
  int vendor_code = 0;
};

thread_local LastError last_error;

}  // namespace

nock_status status_of_current_exception() noexcept {
  last_error = {std::current_exception(), "unknown error"};
  try {
    throw;
  } catch (const Error& error) {
    last_error.message = error.what();
    last_error.vendor_code = error.vendor_code();
    return static_cast<nock_status>(error.code());
  } catch (const std::bad_alloc&) {
    last_error.message = "out of host memory";
    return NOCK_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    last_error.message = error.what();
    return NOCK_OTHER_ERROR;
  } catch (...) {
    return NOCK_OTHER_ERROR;
  }
}

std::vector<std::string> listed_names(const char* const* names, int64_t count, const char* name) {
  std::vector<std::string> out;
  for (const char* each : listed(names, count, name)) out.emplace_back(&required(each, name));
  return out;
}

void check_sized(const void* given, std::size_t size, std::size_t known) {
  if (size < sizeof size || size > 4096) {
    throw InvalidArgument{
        detail::str_cat("a struct's size must be set to its sizeof, but is ", size)};
  }
  const auto* bytes = static_cast<const char*>(given);
  if (size > known &&
      std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) {
    throw Unsupported{"a struct sets a field that this version of nock does not have"};
  }
}

void check_flags(std::uint32_t flags, std::uint32_t last_known) {
  if (flags >= 2 * last_known)
    throw Unsupported{"a struct sets a flag that this version of nock does not have"};
}

Request::Request(const nock_options* given) {
  const nock_options all = read_sized(given);
  // Only `NOCK_FOR_CUDF` has this bit. Programs built for the first release never set it.
  constexpr std::uint32_t for_cudf = 512;
  check_flags(all.flags, for_cudf);
  if (all.copy < 0 || all.copy > NOCK_COPY_ALWAYS) {
    throw InvalidArgument{detail::str_cat(all.copy, " is not one of the NOCK_COPY_ values")};
  }
  const auto has = [&](std::uint32_t flag) { return (all.flags & flag) != 0; };
  if (all.device) destination = Destination::first_of(split_names(all.device));
  if (all.stream) stream = StreamRef{all.stream};
  as_column = has(NOCK_AS_COLUMN);
  options = {.copy = static_cast<Copy>(all.copy),
             .release = has(NOCK_RELEASE_ON_STREAM) ? Release::stream : Release::context,
             .schema = all.schema,
             .layouts = {!has(NOCK_NO_VIEWS), !has(NOCK_NO_LARGE_STRINGS), !has(NOCK_NO_LIST_VIEWS),
                         !has(NOCK_NO_LARGE_LISTS), !has(NOCK_NO_UNSIGNED_CODES), has(for_cudf)},
             .validate = has(NOCK_VALIDATE_FULL) ? Validate::full : Validate::structure,
             .borrowed = has(NOCK_BORROWED)};
}

std::vector<std::string> split_names(const char* names) {
  std::vector<std::string> out;
  for (std::string_view rest = names ? names : ""; !rest.empty();) {
    const std::size_t comma = std::min(rest.find(','), rest.size());
    out.emplace_back(rest.substr(0, comma));
    rest.remove_prefix(std::min(comma + 1, rest.size()));
  }
  return out;
}

Patience patience_of(double seconds) noexcept {
  return seconds >= 0 ? Patience{std::chrono::duration<double>{seconds}} : Patience{};
}

nock_receipt receipt_of(const Receipt& receipt) noexcept {
  return {0,
          name(receipt.route),
          receipt.reason == Reason::none ? nullptr : name(receipt.reason),
          receipt.zero_copy ? 1 : 0,
          receipt.bytes_to_device,
          receipt.bytes_to_host,
          receipt.bytes_on_device,
          receipt.bytes_on_host,
          receipt.host_waits};
}

}  // namespace nock::c

uint32_t nock_abi_version() { return NOCK_ABI_VERSION; }
const char* nock_last_error() { return nock::c::last_error.message; }
int32_t nock_last_vendor_code() { return nock::c::last_error.vendor_code; }
