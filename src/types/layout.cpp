#include "types/layout.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

namespace nock::detail {
namespace {

struct PlainFormat {
  std::string_view format;
  Kind kind;
  std::int32_t width = 0;
  Number number = Number::none;
};

// The formats without parameters, common ones first.
constexpr auto plain_formats = [] {
  using enum Kind;
  using enum Number;
  return std::to_array<PlainFormat>({
      {"l", fixed, 8, signed_integer},
      {"i", fixed, 4, signed_integer},
      {"g", fixed, 8, floating},
      {"f", fixed, 4, floating},
      {"u", binary, 4},
      {"+s", structure},
      {"b", boolean},
      {"c", fixed, 1, signed_integer},
      {"s", fixed, 2, signed_integer},
      {"C", fixed, 1, unsigned_integer},
      {"S", fixed, 2, unsigned_integer},
      {"I", fixed, 4, unsigned_integer},
      {"L", fixed, 8, unsigned_integer},
      {"e", fixed, 2, floating},
      {"n", null},
      {"U", binary, 8},
      {"z", binary, 4},
      {"Z", binary, 8},
      {"vu", binary_view, 16},
      {"vz", binary_view, 16},
      {"+l", list, 4},
      {"+L", list, 8},
      {"+m", list, 4},
      {"+vl", list_view, 4},
      {"+vL", list_view, 8},
      {"+r", run_end},
      {"tdD", fixed, 4},
      {"tdm", fixed, 8},
      {"tts", fixed, 4},
      {"ttm", fixed, 4},
      {"ttu", fixed, 8},
      {"ttn", fixed, 8},
      {"tDs", fixed, 8},
      {"tDm", fixed, 8},
      {"tDu", fixed, 8},
      {"tDn", fixed, 8},
      {"tiM", fixed, 4},
      {"tiD", fixed, 8},
      {"tin", fixed, 16},
  });
}();

bool take_prefix(std::string_view& format, std::string_view prefix) {
  if (!format.starts_with(prefix)) return false;
  format.remove_prefix(prefix.size());
  return true;
}

bool take_integer(std::string_view& format, std::int32_t& out) {
  const auto [end, error] = std::from_chars(format.begin(), format.end(), out);
  format = {end, format.end()};
  return error == std::errc{};
}

bool parse_size(std::string_view rest, Kind kind, Layout& out) {
  out.kind = kind;
  return take_integer(rest, out.width) && out.width >= 0 && rest.empty();
}

bool parse_decimal(std::string_view rest, Layout& out) {
  std::int32_t precision = 0;
  std::int32_t scale = 0;
  std::int32_t bits = 128;
  if (!take_integer(rest, precision) || !take_prefix(rest, ",") || !take_integer(rest, scale) ||
      (take_prefix(rest, ",") && !take_integer(rest, bits))) {
    return false;
  }
  out.kind = Kind::fixed;
  out.width = bits / 8;
  return rest.empty() && precision > 0 && (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

bool parse_union(std::string_view rest, Kind kind, Layout& out) {
  out.kind = kind;
  out.width = kind == Kind::dense_union ? 4 : 0;
  if (rest.empty()) return true;
  do {
    std::int32_t id = 0;
    if (!take_integer(rest, id) || id < 0 || id > 127) return false;
    if (std::ranges::find(out.type_ids, id) != out.type_ids.end()) return false;
    out.type_ids.push_back(static_cast<std::int8_t>(id));
  } while (take_prefix(rest, ","));
  return rest.empty();
}

}  // namespace

bool parse_format(std::string_view format, Layout& out) {
  out = {};
  for (const PlainFormat& plain : plain_formats) {
    if (!format.starts_with(plain.format.front()) || plain.format != format) continue;
    out.kind = plain.kind;
    out.width = plain.width;
    out.number = plain.number;
    out.is_text = format == "u" || format == "U" || format == "vu";
    out.is_map = format == "+m";
    return true;
  }
  for (const std::string_view timestamp : {"tss:", "tsm:", "tsu:", "tsn:"}) {
    if (format.starts_with(timestamp)) return parse_size("8", Kind::fixed, out);
  }
  if (take_prefix(format, "d:")) return parse_decimal(format, out);
  if (take_prefix(format, "w:")) return parse_size(format, Kind::fixed, out);
  if (take_prefix(format, "+w:")) return parse_size(format, Kind::fixed_list, out);
  if (take_prefix(format, "+us:")) return parse_union(format, Kind::sparse_union, out);
  if (take_prefix(format, "+ud:")) return parse_union(format, Kind::dense_union, out);
  return false;
}

int64_t Layout::max_integer() const noexcept {
  if (width >= 8) return std::numeric_limits<int64_t>::max();
  return (int64_t{1} << ((8 * width) - (number == Number::unsigned_integer ? 0 : 1))) - 1;
}

}  // namespace nock::detail
