#include "base/strings.hpp"

#include <array>
#include <cstdio>

namespace nock::detail {
namespace {

template <class... Values>
std::string printed(const char* format, Values... values) {
  std::array<char, 48> out{};
  const int length = std::snprintf(out.data(), out.size(), format, values...);
  return length < 0 ? "?" : out.data();
}

}  // namespace

std::string size_text(std::int64_t bytes) {
  return bytes < 0 ? str_cat(bytes, " bytes")
                   : unsigned_size_text(static_cast<std::uint64_t>(bytes));
}

std::string unsigned_size_text(std::uint64_t bytes) {
  auto scaled = static_cast<double>(bytes);
  const char* unit = nullptr;
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB", "PiB"}) {
    if (scaled < 1024) break;
    scaled /= 1024;
    unit = larger;
  }
  return str_cat(bytes, " bytes", unit ? printed(" (%.1f %s)", scaled, unit) : "");
}

std::string address_text(const void* address) { return printed("%p", address); }

std::string hex_text(std::int64_t value) {
  return printed("0x%llx", static_cast<long long>(value));
}

std::string_view file_name(std::string_view path) noexcept {
  return path.substr(path.rfind('/') + 1);
}

std::string line_text(SourceLine where) { return str_cat(file_name(where.file), ":", where.line); }

std::string_view first_argument(std::string_view arguments) noexcept {
  int brackets = 0;
  int angles = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const char letter = arguments[i];
    if (letter == ',' && brackets == 0 && angles == 0) return arguments.substr(0, i);
    if (letter == '(' || letter == '{' || letter == '[') ++brackets;
    if (letter == ')' || letter == '}' || letter == ']') --brackets;
    if (brackets == 0 && letter == '<' && i > 0 && arguments[i - 1] != ' ') ++angles;
    if (brackets == 0 && letter == '>' && angles > 0) --angles;
  }
  return arguments;
}

std::string printable(std::string_view foreign, std::size_t longest) {
  // The cut does not split a character of UTF-8.
  for (int i = 0; i < 3 && longest < foreign.size(); ++i) {
    if (static_cast<unsigned char>(foreign[longest]) >> 6U == 2) --longest;
  }
  std::string out;
  for (const char letter : foreign.substr(0, longest)) {
    const auto byte = static_cast<unsigned char>(letter);
    out += byte < 0x20 || byte == 0x7f ? printed("\\x%02x", unsigned{byte}) : std::string{letter};
  }
  return foreign.size() > longest ? out + "..." : out;
}

std::string quote(std::string_view foreign) { return str_cat("'", printable(foreign, 80), "'"); }

}  // namespace nock::detail
