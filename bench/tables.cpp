#include "tables.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <future>
#include <memory>
#include <thread>

namespace nock::bench {
namespace {

using Buffer = Table::Buffer;
using Node = Table::Node;

constexpr std::int32_t string_bytes = 20;
constexpr std::int32_t list_elements = 4;

template <class T, class Make>
Buffer generate(int64_t count, Make make) {
  Buffer out(count * sizeof(T));
  for (int64_t i = 0; i < count; ++i) {
    const T value = make(i);
    std::memcpy(&out[i * sizeof(T)], &value, sizeof(T));
  }
  return out;
}

/// Returns random bytes from '@' to DEL, so that they are valid text too.
Buffer noise(int64_t bytes, std::uint64_t& state) {
  Buffer out = generate<std::uint64_t>((bytes + 7) / 8, [&](int64_t /*index*/) {
    state = (state * 6364136223846793005U) + 1442695040888963407U;
    return (state & 0x3f3f3f3f3f3f3f3fU) | 0x4040404040404040U;
  });
  out.resize(bytes);
  return out;
}

Buffer offsets(int64_t rows, std::int32_t step) {
  return generate<std::int32_t>(rows + 1,
                                [&](int64_t i) { return static_cast<std::int32_t>(i * step); });
}

/// Returns strings of 20 bytes each. With `wide`, their characters are one to four bytes long.
Buffer text(int64_t rows, bool wide, std::uint64_t& state) {
  Buffer out = noise(string_bytes * rows, state);
  constexpr std::string_view mixed = "\u00e9\u20ac\U0001f600\u00e9\u20ac\U0001f600";
  for (int64_t row = 0; wide && row < rows; ++row) {
    std::memcpy(&out[(row * string_bytes) + (row % 3)], mixed.data(), mixed.size());
  }
  return out;
}

Node views(int64_t rows, Buffer text) {
  Node out{"vu", rows};
  out.buffers.push_back(generate<std::array<std::int32_t, 4>>(rows, [&](int64_t i) {
    std::array<std::int32_t, 4> view{string_bytes, 0, 0,
                                     static_cast<std::int32_t>(i * string_bytes)};
    std::memcpy(&view[1], &text[view[3]], 4);
    return view;
  }));
  out.buffers.push_back(std::move(text));
  out.buffers.push_back(
      generate<int64_t>(1, [&](int64_t /*index*/) { return rows * string_bytes; }));
  return out;
}

Node column(Type type, int64_t rows, std::uint64_t& state) {
  const auto codes = [&](const char* format, Buffer values) {
    return Node{format, rows, 0, {{}, std::move(values)}, {}, {column(Type::string, 128, state)}};
  };
  switch (type) {
    case Type::int32: return {"i", rows, 0, {{}, noise(4 * rows, state)}};
    case Type::int64: return {"l", rows, 0, {{}, noise(8 * rows, state)}};
    case Type::nullable_int64:
      return {"l", rows, rows / 8, {Buffer(rows / 8, std::byte{0xef}), noise(8 * rows, state)}};
    case Type::string:
    case Type::wide_string:
      return {"u",
              rows,
              0,
              {{}, offsets(rows, string_bytes), text(rows, type == Type::wide_string, state)}};
    case Type::string_view:
    case Type::wide_string_view:
      return views(rows, text(rows, type == Type::wide_string_view, state));
    case Type::int8_codes: return codes("c", noise(rows, state));
    case Type::int32_codes:
      return codes("i", generate<std::int32_t>(rows, [](int64_t i) {
                     return static_cast<std::int32_t>(i * 37 % 128);
                   }));
    case Type::list: break;
  }
  return {"+l",
          rows,
          0,
          {{}, offsets(rows, list_elements)},
          {column(Type::int32, list_elements * rows, state)}};
}

/// Owns the structs below an exported root.
template <class Struct>
struct Tree {
  std::deque<Struct> nodes;
  std::deque<std::vector<Struct*>> children;
  std::deque<std::vector<const void*>> buffers;

  Struct* add(const Node& from) {
    Struct& node = nodes.emplace_back();
    if constexpr (std::is_same_v<Struct, ArrowSchema>) {
      node.format = from.format;
      node.name = "column";
      node.flags = ARROW_FLAG_NULLABLE;
    } else {
      auto& pointers = buffers.emplace_back();
      for (const Buffer& each : from.buffers)
        pointers.push_back(each.empty() ? nullptr : each.data());
      node.length = from.length;
      node.null_count = from.null_count;
      node.n_buffers = std::ssize(pointers);
      node.buffers = pointers.data();
    }
    auto& below = children.emplace_back();
    for (const Node& child : from.children) below.push_back(add(child));
    node.n_children = std::ssize(below);
    node.children = below.data();
    if (!from.dictionary.empty()) node.dictionary = add(from.dictionary.front());
    node.release = [](Struct* self) {
      delete static_cast<Tree*>(self->private_data);
      self->release = nullptr;
    };
    return &node;
  }

  static Struct root(const Node& from) {
    auto tree = std::make_unique<Tree>();
    Struct out = *tree->add(from);
    out.private_data = tree.release();
    return out;
  }
};

void collect(const Node& node, std::vector<std::span<const std::byte>>& out) {
  for (const Buffer& buffer : node.buffers) {
    if (!buffer.empty()) out.emplace_back(buffer);
  }
  for (const Node& child : node.children) collect(child, out);
}

}  // namespace

std::vector<Shape> layouts() {
  constexpr int64_t bytes = 2 << 20;
  return {{"32 MiB int64", Type::int64, 16, bytes / 8},
          {"32 MiB nullable int64", Type::nullable_int64, 16, bytes / 65 * 8},
          {"32 MiB string", Type::string, 16, bytes / (4 + string_bytes)},
          {"32 MiB string view", Type::string_view, 16, bytes / (16 + string_bytes)},
          {"32 MiB list of int32", Type::list, 16, bytes / (4 + (4 * list_elements))}};
}

std::vector<Shape> exchanged() {
  return {{"16 columns, 1,024 rows", Type::int64, 16, 1024},
          {"16 columns, 1 Mi rows", Type::int64, 16, 1 << 20},
          {"1,000 columns, 1,024 rows", Type::int32, 1000, 1024},
          {"1,000 columns, 65,536 rows", Type::int32, 1000, 65'536}};
}

std::vector<Shape> validated() {
  constexpr int64_t bytes = 1 << 30;
  return {{"ASCII strings", Type::string, 1, bytes / (4 + string_bytes)},
          {"multi-byte strings", Type::wide_string, 1, bytes / (4 + string_bytes)},
          {"ASCII views", Type::string_view, 1, bytes / (16 + string_bytes)},
          {"multi-byte views", Type::wide_string_view, 1, bytes / (16 + string_bytes)},
          {"int8 dictionary codes", Type::int8_codes, 1, bytes},
          {"int32 dictionary codes", Type::int32_codes, 1, bytes / 4}};
}

Table::Table(const Shape& shape, std::uint64_t seed) : root_{"+s", shape.rows} {
  for (int64_t i = 0; i < shape.columns; ++i)
    root_.children.push_back(column(shape.type, shape.rows, seed));
}

void Table::export_to(ArrowSchema* schema, ArrowArray* array) const {
  *schema = Tree<ArrowSchema>::root(root_);
  *array = Tree<ArrowArray>::root(root_);
}

std::vector<std::span<const std::byte>> Table::buffers() const {
  std::vector<std::span<const std::byte>> out;
  collect(root_, out);
  return out;
}

const std::vector<Table>& rotation(const Shape& shape) {
  static std::string current;
  static std::vector<Table> tables;
  if (current == shape.name) return tables;
  current = shape.name;
  tables.clear();
  std::size_t bytes = 0;
  for (const auto buffer : tables.emplace_back(shape, 0).buffers()) bytes += buffer.size();

  const std::size_t more = (std::size_t{3} << 29U) / std::max<std::size_t>(bytes, 1);
  const std::size_t threads = std::min<std::size_t>(more, std::thread::hardware_concurrency());
  std::vector<std::future<std::vector<Table>>> parts;
  parts.reserve(threads);
  for (std::size_t thread = 0; thread < threads; ++thread) {
    parts.push_back(std::async(std::launch::async, [&, thread] {
      std::vector<Table> part;
      for (std::size_t i = thread; i < more; i += threads) part.emplace_back(shape, i + 1);
      return part;
    }));
  }
  for (auto& part : parts) std::ranges::move(part.get(), std::back_inserter(tables));
  return tables;
}

}  // namespace nock::bench
