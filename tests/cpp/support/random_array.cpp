#include "support/random_array.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace nock::test {
namespace {

constexpr std::array leaves{"n",   "b",      "c", "S", "i", "l", "g",  "w:3",
                            "w:0", "d:20,2", "u", "U", "z", "Z", "vu", "vz"};
constexpr std::array branches{"+l", "+L", "+vl",     "+vL",       "+w:2", "+w:0",
                              "+s", "+m", "+us:5,0", "+ud:3,127", "+r",   "codes"};
constexpr std::array code_formats{"c", "C", "s", "I", "l"};
constexpr std::array run_end_formats{"s", "i", "l"};

int width_of(const std::string& format) {
  static const std::map<std::string, int> widths{
      {"c", 1}, {"C", 1},  {"s", 2},   {"S", 2},   {"l", 8},   {"g", 8},      {"U", 8},
      {"Z", 8}, {"+L", 8}, {"+vL", 8}, {"w:3", 3}, {"w:0", 0}, {"d:20,2", 16}};
  return widths.contains(format) ? widths.at(format) : 4;
}

}  // namespace

int64_t RandomArrays::between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
}

HostArray RandomArrays::type(int depth) {
  const auto pick = [&](const auto& options) {
    return options.at(between(0, std::ssize(options) - 1));
  };
  if (depth == 0 || between(0, 3) == 0) return {pick(leaves)};
  HostArray out{pick(branches)};
  const auto child = [&](const char* name) { return type(depth - 1).named(name); };
  if (out.format == "codes") {
    out.format = pick(code_formats);
    out.dictionary = {child("")};
  } else if (out.format == "+m") {
    out.children = {{.format = "+s",
                     .children = {{.format = "u", .name = "key", .flags = 0}, child("value")},
                     .flags = 0}};
  } else if (out.format == "+r") {
    out.children = {{.format = pick(run_end_formats), .flags = 0}, child("values")};
  } else if (out.format == "+s" || out.format.starts_with("+u")) {
    out.children = {child("a"), child("b")};
  } else {
    out.children = {child("item")};
  }
  return out;
}

HostArray RandomArrays::array(const HostArray& type, int64_t length) {
  HostArray out = type;
  out.length = length;
  out.offset = between(0, 1) * between(0, 10);
  std::vector<bool> valid(out.offset + length, true);
  if (type.format != "n" && type.format != "+r" && !type.format.starts_with("+u")) {
    const bool has_nulls = type.flags != 0 && between(0, 2) != 0;
    for (auto&& bit : valid) bit = !has_nulls || between(0, 3) != 0;
    out.buffers = {has_nulls ? bitmap(valid) : Bytes{}};
    if (between(0, 1) == 0)
      out.null_count = std::count(valid.begin() + out.offset, valid.end(), false);
  }
  fill(out, valid);
  return out;
}

std::string RandomArrays::text() {
  std::string out;
  for (int64_t left = between(0, 1) == 0 ? between(0, 3) : between(8, 30); left > 0; --left) {
    out += between(0, 9) == 0 ? "\u20ac" : std::string(1, static_cast<char>(between('a', 'c')));
  }
  return out;
}

std::vector<int64_t> RandomArrays::rising(int64_t count, int64_t least_step, int64_t most_step) {
  std::vector<int64_t> out(count);
  int64_t value = 0;
  for (int64_t& each : out) each = value += between(least_step, most_step);
  return out;
}

void RandomArrays::fill(HostArray& out, const std::vector<bool>& valid) {
  const std::string& format = out.format;
  const int64_t rows = std::ssize(valid);
  if (format == "n") return;
  if (format[0] == '+') return fill_nested(out, rows);
  if (format[0] == 'v') return fill_views(out, valid);
  if (!out.dictionary.empty()) {
    out.dictionary[0] = array(out.dictionary[0], between(1, 6));
    std::vector<int64_t> codes(rows);
    for (int64_t i = 0; i < rows; ++i)
      codes[i] = valid[i] ? between(0, out.dictionary[0].length - 1) : between(-99, 99);
    out.buffers.push_back(integers(codes, width_of(format)));
  } else if (std::string_view{"uUzZ"}.find(format) != std::string::npos) {
    std::string data = text();
    std::vector<int64_t> offsets{std::ssize(data)};
    for (int64_t i = 0; i < rows; ++i)
      offsets.push_back(std::ssize(data += valid[i] ? text() : "\xff"));
    out.buffers.push_back(integers(offsets, width_of(format)));
    out.buffers.push_back(bytes_of(data));
  } else {
    Bytes values(format == "b" ? (rows + 7) / 8 : rows * width_of(format));
    for (std::byte& each : values) each = static_cast<std::byte>(engine_());
    out.buffers.push_back(values);
  }
}

void RandomArrays::fill_views(HostArray& out, const std::vector<bool>& valid) {
  const int64_t gap = between(0, 1) * 100;
  std::array<std::string, 3> data;
  std::vector<std::array<std::int32_t, 4>> views;
  for (const bool is_valid : valid) {
    const std::string value = text();
    auto& view = views.emplace_back();
    view[0] = static_cast<std::int32_t>(value.size());
    std::memcpy(&view[1], value.data(), std::min<std::size_t>(value.size(), 12));
    if (value.size() <= 12) continue;
    view[2] = static_cast<std::int32_t>(between(0, 2));
    std::string& buffer = data.at(view[2]).append(gap, '-');
    view[3] = static_cast<std::int32_t>(buffer.size());
    buffer += value;
    if (!is_valid) view[between(2, 3)] = 1'000'000;
  }
  out.buffers.push_back(bytes_of(views));
  std::vector<int64_t> sizes;
  for (const std::string& buffer : data) {
    out.buffers.push_back(bytes_of(buffer));
    sizes.push_back(std::ssize(buffer));
  }
  out.buffers.push_back(bytes_of(sizes));
}

void RandomArrays::fill_nested(HostArray& out, int64_t rows) {
  const std::string& format = out.format;
  const int width = width_of(format);
  int64_t elements = rows;
  if (format.starts_with("+u")) return fill_union(out, rows);
  if (format == "+r") {
    std::vector<int64_t> ends = rising(rows, 1, 4);
    std::erase_if(ends, [&](int64_t end) { return end > rows + 4; });
    out.children[0].length = std::ssize(ends);
    out.children[0].buffers = {{}, integers(ends, width_of(out.children[0].format))};
    out.children[1] = array(out.children[1], std::ssize(ends));
    return;
  }
  if (format.starts_with("+v")) {
    elements = between(0, 1) == 0 ? rows + 3 : 150;
    std::vector<int64_t> offsets(rows);
    std::vector<int64_t> sizes(rows);
    for (int64_t& offset : offsets) offset = between(0, elements - 3);
    for (int64_t& size : sizes) size = between(0, 3);
    out.buffers.push_back(integers(offsets, width));
    out.buffers.push_back(integers(sizes, width));
  } else if (format.starts_with("+w:")) {
    elements = rows * std::stoi(format.substr(3));
  } else if (format != "+s") {
    const std::vector<int64_t> offsets = rising(rows + 1, 0, 3);
    elements = offsets.back();
    out.buffers.push_back(integers(offsets, width));
  }
  for (HostArray& child : out.children) child = array(child, elements + between(0, 2));
}

void RandomArrays::fill_union(HostArray& out, int64_t rows) {
  const bool dense = out.format[2] == 'd';
  const std::array<int64_t, 2> ids =
      dense ? std::array<int64_t, 2>{3, 127} : std::array<int64_t, 2>{5, 0};
  std::array<int64_t, 2> used{};
  std::vector<int64_t> chosen;
  std::vector<int64_t> offsets;
  for (int64_t i = 0; i < rows; ++i) {
    const int64_t child = between(0, 1);
    chosen.push_back(ids.at(child));
    offsets.push_back((used.at(child) += between(1, 2)) - 1);
  }
  out.buffers = {integers(chosen, 1)};
  if (dense) out.buffers.push_back(integers(offsets, 4));
  for (std::size_t i = 0; i < 2; ++i)
    out.children[i] = array(out.children[i], dense ? used.at(i) : rows);
}

}  // namespace nock::test
