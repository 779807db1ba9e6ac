#include "support/host_array.hpp"

#include <deque>
#include <numeric>

namespace nock::test {
namespace {

/// This holds all the structs of one tree. Only the root frees anything, so tests may corrupt the
/// rest.
template <class Struct>
struct Tree {
  std::shared_ptr<const HostArray> source;
  std::atomic<int>* releases = nullptr;
  std::deque<Struct> nodes = {};
  std::deque<std::vector<Struct*>> children = {};
  std::deque<std::vector<const void*>> buffers = {};

  Struct* add(const HostArray& from) {
    Struct& node = nodes.emplace_back();
    if constexpr (std::is_same_v<Struct, ArrowSchema>) {
      node.format = from.format.c_str();
      node.name = from.name.c_str();
      node.flags = from.flags;
    } else {
      auto& pointers = buffers.emplace_back();
      for (const Bytes& each : from.buffers)
        pointers.push_back(each.empty() ? nullptr : each.data());
      node.length = from.length;
      node.offset = from.offset;
      node.null_count = from.null_count;
      node.n_buffers = std::ssize(pointers);
      node.buffers = pointers.data();
    }
    auto& below = children.emplace_back();
    for (const HostArray& child : from.children) below.push_back(add(child));
    node.n_children = std::ssize(below);
    node.children = below.data();
    if (!from.dictionary.empty()) node.dictionary = add(from.dictionary.front());
    node.release = [](Struct* self) { self->release = nullptr; };
    return &node;
  }
};

template <class Struct>
Struct export_tree(const std::shared_ptr<const HostArray>& source, std::atomic<int>* releases) {
  auto tree = std::make_unique<Tree<Struct>>(Tree<Struct>{source, releases});
  Struct root = *tree->add(*source);
  root.private_data = tree.release();
  root.release = [](Struct* self) {
    const std::unique_ptr<Tree<Struct>> owned{static_cast<Tree<Struct>*>(self->private_data)};
    if (owned->releases) ++*owned->releases;
    self->release = nullptr;
  };
  return root;
}

}  // namespace

Bytes bytes_of(std::string_view text) {
  return bytes_of(std::vector<char>{text.begin(), text.end()});
}

Bytes integers(const std::vector<int64_t>& values, int width) {
  Bytes out(values.size() * width);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&out[i * width], &values[i], width);
  return out;
}

Bytes bitmap(const std::vector<bool>& bits) {
  Bytes out((bits.size() + 7) / 8);
  for (std::size_t i = 0; i < bits.size(); ++i) {
    if (bits[i]) out[i / 8] |= std::byte{1} << (i % 8);
  }
  return out;
}

HostArray HostArray::named(std::string new_name) const {
  HostArray out = *this;
  out.name = std::move(new_name);
  return out;
}

HostArray HostArray::sliced(int64_t first, int64_t count) const {
  HostArray out = *this;
  out.offset += first;
  out.length = count;
  out.null_count = -1;
  return out;
}

HostArray counting(int64_t length, int64_t first) {
  std::vector<int64_t> values(length);
  std::iota(values.begin(), values.end(), first);
  return {"l", length, {{}, bytes_of(values)}};
}

HostArray strings(const std::vector<std::optional<std::string>>& values, std::string format) {
  std::vector<bool> valid;
  std::vector<int64_t> offsets{0};
  std::string data;
  for (const auto& value : values) {
    valid.push_back(value.has_value());
    data += value.value_or("");
    offsets.push_back(std::ssize(data));
  }
  const int width = format == "u" || format == "z" ? 4 : 8;
  return {std::move(format),
          std::ssize(values),
          {bitmap(valid), integers(offsets, width), bytes_of(data)}};
}

HostArray record_batch(std::vector<HostArray> columns) {
  const int64_t length = columns.empty() ? 0 : columns.front().length;
  return {"+s", length, {{}}, std::move(columns)};
}

Exported::Exported(HostArray source, std::atomic<int>* releases) : Exported() {
  const auto shared = std::make_shared<const HostArray>(std::move(source));
  schema = export_tree<ArrowSchema>(shared, nullptr);
  array.array = export_tree<ArrowArray>(shared, releases);
  array.device_type = ARROW_DEVICE_CPU;
  array.device_id = -1;
}

Exported::~Exported() {
  if (schema.release) schema.release(&schema);
  if (array.array.release) array.array.release(&array.array);
}

}  // namespace nock::test
