#include "base/json.hpp"

#include <charconv>
#include <cstdint>

namespace nock::detail {
namespace {

std::string_view stripped(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

/// Splits what lies between the brackets at its own commas and colons.
std::vector<std::string_view> parts_between(std::string_view text, char open, char close) {
  text = stripped(text);
  if (!text.starts_with(open) || !text.ends_with(close)) return {};
  text = stripped(text.substr(1, text.size() - 2));
  if (text.empty()) return {};
  std::vector<std::string_view> parts;
  std::size_t begin = 0;
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (letter == '\\') ++i;
    } else if (letter == '[' || letter == '{') {
      ++depth;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if (depth == 0 && (letter == ',' || letter == ':')) {
      parts.push_back(stripped(text.substr(begin, i - begin)));
      begin = i + 1;
    }
  }
  if (in_string || depth != 0) return {};
  parts.push_back(stripped(text.substr(begin)));
  return parts;
}

/// Takes an escape such as `\u00e9` off the front of `rest`.
std::optional<std::uint32_t> take_code_unit(std::string_view& rest) {
  std::uint32_t unit = 0;
  if (rest.size() < 6 || !rest.starts_with("\\u") ||
      std::from_chars(rest.begin() + 2, rest.begin() + 6, unit, 16).ptr != rest.begin() + 6) {
    return std::nullopt;
  }
  rest.remove_prefix(6);
  return unit;
}

void append_utf8(std::string& out, std::uint32_t point) {
  unsigned following = 0;
  for (const std::uint32_t limit : {0x80U, 0x800U, 0x10000U}) following += point >= limit ? 1 : 0;
  const std::uint32_t lead = following == 0 ? 0 : 0xff80U >> following;
  out += static_cast<char>(lead | (point >> (6 * following)));
  while (following-- > 0) out += static_cast<char>(0x80U | ((point >> (6 * following)) & 0x3fU));
}

}  // namespace

std::string_view json_member(std::string_view object, std::string_view key) {
  const std::vector<std::string_view> parts = parts_between(object, '{', '}');
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2) {
    if (json_string(parts[i]) == key) return parts[i + 1];
  }
  return {};
}

std::vector<std::string_view> json_elements(std::string_view array) {
  return parts_between(array, '[', ']');
}

std::optional<std::string> json_string(std::string_view value) {
  if (value.size() < 2 || !value.starts_with('"') || !value.ends_with('"')) return std::nullopt;
  std::string out;
  for (std::string_view rest = value.substr(1, value.size() - 2); !rest.empty();) {
    if (const auto unit = take_code_unit(rest)) {
      const auto low = (*unit >> 10U) == 0x36 ? take_code_unit(rest) : std::nullopt;
      append_utf8(out, low ? 0x10000 + ((*unit & 0x3ffU) << 10U) + (*low & 0x3ffU) : *unit);
    } else if (rest.starts_with('\\') && rest.size() > 1) {
      const std::size_t control = std::string_view{"bfnrt"}.find(rest[1]);
      out += control == std::string_view::npos ? rest[1] : "\b\f\n\r\t"[control];
      rest.remove_prefix(2);
    } else {
      out += rest.front();
      rest.remove_prefix(1);
    }
  }
  return out;
}

}  // namespace nock::detail
