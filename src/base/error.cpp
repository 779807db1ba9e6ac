/// Builds the message of an `Error`, which cites the source line if that is known.
#include "nock/error.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace nock {
namespace {

/// Inserts the source location at the end of the message's first line.
std::string with_line(std::string message, SourceLine where) {
  if (!where.file) return message;
  return message.insert(std::min(message.find('\n'), message.size()),
                        " [" + detail::line_text(where) + "]");
}

}  // namespace

Error::Error(ErrorCode code, const std::string& message, int vendor_code, SourceLine where)
    : std::runtime_error(with_line(message, where)),
      code_(code),
      vendor_code_(vendor_code),
      where_(where) {}

bool Error::retryable() const noexcept {
  const bool may_pass = code_ == ErrorCode::out_of_memory || code_ == ErrorCode::timeout ||
                        code_ == ErrorCode::leased;
  return may_pass && std::string_view{what()}.find("retrying cannot help") == std::string::npos;
}

}  // namespace nock
