#include "ipc/metadata.hpp"

#include "base/strings.hpp"
#include "cdata/export.hpp"
#include "cdata/import.hpp"
#include "types/element.hpp"

namespace nock::detail {
namespace {

constexpr int64_t no_buffer = -1;

[[noreturn]] void malformed(const char* why) {
  throw InvalidArray{str_cat("the outline of a shared batch is malformed: ", why)};
}

class MetadataWriter {
 public:
  explicit MetadataWriter(const std::byte* base) : base_(base) {}

  void node(const Field& field, const Array& array) {
    for (const std::string* each : {&field.format, &field.name, &field.metadata}) {
      number(std::ssize(*each));
      append(std::as_bytes(std::span{*each}));
    }
    for (const int64_t each : {field.flags, array.length, array.offset, array.null_count.get()})
      number(each);
    buffers(std::span{array.buffers}.first(layout_spec(field.layout.kind).buffers));
    buffers(array.data_buffers);
    number(std::ssize(field.children));
    for (std::size_t i = 0; i < field.children.size(); ++i)
      node(field.children[i], array.children[i]);
    number(field.dictionary ? 1 : 0);
    if (field.dictionary) node(*field.dictionary, *array.dictionary);
  }

  std::vector<std::byte> bytes;

 private:
  void append(std::span<const std::byte> more) {
    bytes.insert(bytes.end(), more.begin(), more.end());
  }
  void number(int64_t value) { append(std::as_bytes(std::span{&value, 1})); }
  void buffers(std::span<const Buffer> all) {
    number(std::ssize(all));
    for (const Buffer& each : all) {
      number(each.data ? each.data - base_ : no_buffer);
      number(each.size);
    }
  }

  const std::byte* base_;
};

/// Checks a field's Arrow metadata. An import follows the lengths inside it, and cannot know where
/// it ends.
void check_field_metadata(std::span<const std::byte> left) {
  if (left.empty()) return;
  const auto skip = [&](int64_t bytes) {
    if (bytes < 0 || bytes > std::ssize(left)) malformed("some metadata is cut short");
    return std::exchange(left, left.subspan(bytes)).data();
  };
  const auto length = [&] { return int64_t{load<std::int32_t>(skip(4), 0)}; };
  for (int64_t strings = 2 * length(); strings > 0; --strings) skip(length());
}

}  // namespace

std::vector<std::byte> write_metadata(const DeviceArray& batch, const std::byte* base) {
  MetadataWriter writer{base};
  writer.node(*batch.field, batch.array);
  return std::move(writer.bytes);
}

IpcMetadata::IpcMetadata(std::span<const std::byte> bytes, std::span<const std::byte> memory)
    : left_(bytes), memory_(memory) {
  auto unchecked = std::make_shared<Field>();
  read_node(*unchecked, buffers_, 0);
  if (!left_.empty()) malformed("it goes on after its end");
  field_ = import_schema(*export_schema(std::move(unchecked)).get(), Root::batch);
}

void IpcMetadata::read_node(Field& field, Buffers& out, int depth) {
  if (depth > max_depth) malformed("it is nested too deeply");
  for (std::string* each : {&field.format, &field.name, &field.metadata}) *each = string();
  check_field_metadata(std::as_bytes(std::span{field.metadata}));
  for (int64_t* each : {&field.flags, &out.length, &out.offset, &out.null_count}) *each = number();
  for (int64_t left = count(); left > 0; --left) out.buffers.push_back(buffer().data());
  std::vector<int64_t> sizes;
  for (int64_t left = count(); left > 0; --left) {
    const auto data = buffer();
    out.buffers.push_back(data.data());
    sizes.push_back(std::ssize(data));
  }
  if (Layout layout; parse_format(field.format, layout) && layout.kind == Kind::binary_view) {
    // An import reads a size for each buffer after the second.
    if (out.buffers.size() != sizes.size() + 2) malformed("a view lacks a buffer");
    out.buffers.push_back(view_sizes_.emplace_back(std::move(sizes)).data());
  } else if (!sizes.empty()) {
    malformed("only views have data buffers");
  }
  for (int64_t left = count(); left > 0; --left) {
    read_node(field.children.emplace_back(), out.children.emplace_back(), depth + 1);
  }
  if (number() == 0) return;
  auto values = std::make_shared<Field>();
  read_node(*values, out.dictionary.emplace_back(), depth + 1);
  field.dictionary = std::move(values);
}

std::span<const std::byte> IpcMetadata::take(int64_t bytes) {
  if (bytes < 0 || bytes > std::ssize(left_)) malformed("it is cut short");
  return std::exchange(left_, left_.subspan(bytes)).first(bytes);
}

int64_t IpcMetadata::number() { return load<int64_t>(take(8).data(), 0); }

int64_t IpcMetadata::count() {
  const int64_t value = number();
  if (value < 0 || value > std::ssize(left_)) malformed("it is cut short");
  return value;
}

std::string IpcMetadata::string() {
  const auto bytes = take(number());
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::span<const std::byte> IpcMetadata::buffer() {
  const int64_t at = number();
  const int64_t size = number();
  if (at == no_buffer) return {};
  if (at < 0 || size < 0 || size > std::ssize(memory_) - at)
    malformed("a buffer lies outside the allocation");
  return memory_.subspan(at, size);
}

}  // namespace nock::detail
