#include "compute/compare.hpp"

#include <charconv>
#include <cmath>

#include "array/value_walk.hpp"
#include "types/half.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

/// Returns the type of the values, looking through dictionary and run-end encoding.
const Field& decoded(const Field& field) noexcept {
  if (field.dictionary) return decoded(*field.dictionary);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no caller has a temporary
  return field.layout.kind == Kind::run_end ? decoded(field.children[1]) : field;
}

bool same_values(const Field& left_encoded, const Field& right_encoded) noexcept {
  const Field& left = decoded(left_encoded);
  const Field& right = decoded(right_encoded);
  const auto both = [&](std::initializer_list<Kind> kinds) {
    return std::ranges::count(kinds, left.layout.kind) > 0 &&
           std::ranges::count(kinds, right.layout.kind) > 0;
  };
  if (both({Kind::binary, Kind::binary_view})) return left.layout.is_text == right.layout.is_text;
  const auto same_child = [&](const Field& a, const Field& b) {
    return same_values(a, b) && (left.layout.kind != Kind::structure || a.name == b.name);
  };
  return (left.format == right.format || both({Kind::list, Kind::list_view, Kind::fixed_list})) &&
         std::ranges::equal(left.children, right.children, same_child);
}

struct Token {
  enum Is : std::uint8_t { null, boolean, bytes, open, close };

  Is is;
  int64_t number = 0;
  const Field* field = nullptr;
  std::string_view value = {};
};

struct Tokens {
  void null() { all.push_back({Token::null}); }
  void boolean(bool value) { all.push_back({Token::boolean, value ? 1 : 0}); }
  void bytes(const Field& field, std::string_view value) {
    all.push_back({Token::bytes, 0, &field, value});
  }
  void open(const Field& /*field*/, int64_t number) { all.push_back({Token::open, number}); }
  void close() { all.push_back({Token::close}); }

  void read(TypedArray from, int64_t row, const Path& path) {
    all.clear();
    ValueWalk{path, *this}.value(from.field, from.array, row);
  }

  std::vector<Token> all;
};

/// Returns a token's number. It is exact for every 64-bit integer, on platforms where `long double`
/// is wider than `double`.
long double number_of(const Token& token) noexcept {
  const Layout& layout = token.field->layout;
  const auto* at = reinterpret_cast<const std::byte*>(token.value.data());
  if (layout.number == Number::floating) {
    if (layout.width == 2) return from_half(load<std::uint16_t>(at, 0));
    return layout.width == 4 ? load<float>(at, 0) : load<double>(at, 0);
  }
  const bool is_signed = layout.number != Number::unsigned_integer;
  const int64_t bits = load_integer(at, 0, layout.width, is_signed);
  return is_signed ? static_cast<long double>(bits) : static_cast<std::uint64_t>(bits);
}

bool matches(const Token& actual, const Token& expected, const CompareOptions& options) noexcept {
  if (actual.is != expected.is || actual.number != expected.number) return false;
  if (actual.value == expected.value) return true;
  if (actual.field->layout.number == Number::none) return false;
  const long double got = number_of(actual);
  const long double wanted = number_of(expected);
  if (std::isnan(got) && std::isnan(wanted)) return true;
  return std::isfinite(got) && std::isfinite(wanted) &&
         std::abs(got - wanted) <= options.absolute + (options.relative * std::abs(wanted));
}

template <class T>
std::string shortest(T value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
}

std::string leaf_text(const Token& token) {
  const Layout& layout = token.field->layout;
  if (layout.is_text) return quote(token.value);
  if (layout.number == Number::floating) {
    return layout.width == 8 ? shortest(static_cast<double>(number_of(token)))
                             : shortest(static_cast<float>(number_of(token)));
  }
  if (layout.number == Number::unsigned_integer)
    return str_cat(static_cast<std::uint64_t>(number_of(token)));
  if (layout.is_integer() || is_temporal_integer(token.field->format))
    return str_cat(static_cast<int64_t>(number_of(token)));
  constexpr std::size_t longest = 32;
  std::string out = "bytes ";
  for (const char byte : token.value.substr(0, longest)) {
    out += hex_text(0x100 + static_cast<unsigned char>(byte)).substr(3);
  }
  return out + (token.value.size() > longest ? "..." : "");
}

std::string value_text(std::span<const Token> tokens) {
  constexpr std::size_t longest = 200;
  std::string out;
  for (const Token& token : tokens) {
    if (out.size() > longest) return out + "...";
    if (!out.empty() && out.back() != '[' && token.is != Token::close) out += ", ";
    switch (token.is) {
      case Token::null: out += "null"; break;
      case Token::boolean: out += token.number != 0 ? "true" : "false"; break;
      case Token::bytes: out += leaf_text(token); break;
      case Token::open: out += '['; break;
      case Token::close: out += ']'; break;
    }
  }
  return out;
}

/// Describes two values from the point where they differ, for when their shortened texts are alike.
std::pair<std::string, std::string> from_difference(std::span<Token> got, std::span<Token> wanted,
                                                    std::size_t part) {
  Token& left = got[part];
  Token& right = wanted[part];
  if (left.is == Token::open && right.is == Token::open) {
    return {str_cat("length or type id ", left.number), str_cat(right.number)};
  }
  std::string prefix = got.size() > 1 ? str_cat("part ", part, " on: ") : "";
  if (left.is == Token::bytes && right.is == Token::bytes &&
      left.field->layout.number == Number::none) {
    const auto same = std::ranges::mismatch(left.value, right.value).in1 - left.value.begin();
    left.value.remove_prefix(same);
    right.value.remove_prefix(same);
    prefix += str_cat("byte ", same, " on: ");
  }
  return {prefix + value_text(got.subspan(part)), value_text(wanted.subspan(part))};
}

}  // namespace

void check_options(const CompareOptions& options) {
  if (options.relative >= 0 && options.absolute >= 0 && options.listed >= 0) return;
  throw InvalidArgument{"a comparison's tolerances and its count to list must be zero or more"};
}

void compare_rows(TypedArray actual, TypedArray expected, const CompareOptions& options,
                  Comparison& out) {
  const Path path{.name = expected.field.name};
  if (actual.array.length != expected.array.length) {
    throw InvalidArgument{str_cat("cannot compare ", actual.array.length,
                                  " rows with the expected ", expected.array.length)};
  }
  if (!same_values(actual.field, expected.field)) {
    throw InvalidArgument{str_cat(path.describe(), " cannot be compared: it is ",
                                  type_name(actual.field), ", but ", type_name(expected.field),
                                  " is expected")};
  }
  Tokens got;
  Tokens wanted;
  const auto match = [&](const Token& a, const Token& b) { return matches(a, b, options); };
  for (int64_t row = 0; row < expected.array.length; ++row) {
    got.read(actual, row, path);
    wanted.read(expected, row, path);
    const auto parted = std::ranges::mismatch(got.all, wanted.all, match).in1;
    if (parted == got.all.end() || out.differing++ >= options.listed) continue;
    std::pair texts{value_text(got.all), value_text(wanted.all)};
    if (texts.first == texts.second)
      texts = from_difference(got.all, wanted.all, parted - got.all.begin());
    out.mismatches.push_back({expected.field.name, row, texts.first, texts.second});
  }
}

}  // namespace nock::detail

namespace nock {

std::string Comparison::report() const {
  using detail::quote;
  using detail::str_cat;
  if (equal()) return "all values match";
  std::string lines = str_cat(differing, differing == 1 ? " value differs" : " values differ");
  for (const Mismatch& each : mismatches) {
    lines += str_cat("\n  ", each.column.empty() ? "" : "column " + quote(each.column) + ", ",
                     "row ", each.row, ": ", each.actual, ", expected ", each.expected);
  }
  return lines;
}

}  // namespace nock
