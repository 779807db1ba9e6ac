/// The schema tree, and the paths by which errors name its nodes.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "types/layout.hpp"
#include "types/name_index.hpp"

namespace nock::detail {

/// What nock knows of a column's codes. Arrow's schema does not carry it.
enum class Codes : std::uint8_t {
  any,     ///< Nothing is known.
  local,   ///< The codes are one shard's own, and mean other values in another shard.
  chosen,  ///< The codes come from the user's categories, vocabulary or hash.
};

struct Path;

/// One node of a schema.
struct Field {
  std::string format;
  std::string name;
  /// The metadata is in the C interface's binary encoding, and is empty when absent.
  std::string metadata;
  int64_t flags = 0;
  Layout layout;
  std::vector<Field> children = {};
  /// The type of a dictionary's values. If it is set, `format` describes the codes.
  std::shared_ptr<const Field> dictionary = {};
  Codes codes = Codes::any;
  NameIndex names = {};

  /// Returns the metadata value for `key`, or an empty string if there is no such key.
  [[nodiscard]] std::string_view metadata_value(std::string_view key) const noexcept;
  /// Appends a pair to the metadata.
  void add_metadata(std::string_view key, std::string_view value);
  /// Sets `format` and `layout`. Throws `InvalidArgument` unless `new_format` is an Arrow format.
  void set_format(std::string_view new_format);
  /// Throws `Unsupported` if this is an extension type that would misread another storage layout.
  /// `change` is a verb for the message, such as "widened".
  void require_flexible_storage(const char* change, const Path& path) const;
};

using FieldPtr = std::shared_ptr<const Field>;

/// Returns a field that has no name and no children.
std::shared_ptr<Field> plain_field(std::string_view format);
/// Throws `InvalidArgument` unless the batch has a column there.
std::size_t column_index(const Field& batch, int64_t index);
/// Throws `InvalidArgument` unless exactly one column has this name. It takes constant time.
std::size_t column_named(const Field& batch, std::string_view name);

/// Returns whether the formats agree at every level. Names, flags and metadata may differ.
bool same_formats(const Field& left, const Field& right) noexcept;
/// Returns whether the formats agree at every level, and the names below the root do too.
bool same_type(const Field& left, const Field& right) noexcept;

/// A node of a tree, as the position of each child on the way down from the root.
using Steps = std::vector<std::size_t>;

/// `Node` is a `Field` or an `Array`.
template <class Node>
Node& node_at(Node& root, std::span<const std::size_t> steps) noexcept {
  Node* node = &root;
  for (const std::size_t step : steps) node = &node->children[step];
  return *node;
}

/// The path from the root to a node. It lives on the stack, and becomes text only for an error.
struct Path {
  static constexpr int64_t in_dictionary = -1;

  const Path* parent = nullptr;
  std::string_view name = {};
  int64_t index = 0;

  [[nodiscard]] Path child(const Field& parent_field, std::size_t position) const noexcept {
    return {this, parent_field.children[position].name, static_cast<int64_t>(position)};
  }
  [[nodiscard]] Path dictionary() const noexcept { return {this, "<dictionary>", in_dictionary}; }
  /// Returns text such as "column 'trips.item.fare'". An unnamed node is shown by its position.
  [[nodiscard]] std::string describe() const;
};

}  // namespace nock::detail
