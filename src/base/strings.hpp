/// Formats the text of error messages and reports.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "nock/error.hpp"

namespace nock::detail {

inline void append(std::string& out, std::string_view part) { out += part; }
template <std::integral Integer>
void append(std::string& out, Integer part) {
  out += std::to_string(part);
}

/// Concatenates strings and integers.
template <class... Parts>
[[gnu::cold, gnu::noinline]] std::string str_cat(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

/// Formats a size as "1536 bytes (1.5 KiB)".
std::string size_text(std::int64_t bytes);
std::string unsigned_size_text(std::uint64_t bytes);
std::string address_text(const void* address);
std::string hex_text(std::int64_t value);
std::string_view file_name(std::string_view path) noexcept;
/// Formats a source location as "pool.cpp:12".
std::string line_text(SourceLine where);
/// Returns the first of a macro's stringified arguments. A `<` right after a name is taken to open
/// template arguments.
std::string_view first_argument(std::string_view arguments) noexcept;
/// Cuts foreign text to `longest` bytes, and escapes its control bytes.
std::string printable(std::string_view foreign, std::size_t longest);
/// Does the same for a name, and puts it in quotes.
std::string quote(std::string_view foreign);

}  // namespace nock::detail
