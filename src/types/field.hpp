#pragma once

#include <memory>
#include <string>
#include <vector>

#include "types/layout.hpp"

namespace nock::detail {

/// What a loader knows of a dictionary column's codes. Arrow's schema does not carry it.
enum class Codes : std::uint8_t {
  any,
  local,   ///< One shard's own, which mean other values in another.
  chosen,  ///< By the user's categories.
};

/// One node of a schema.
struct Field {
  std::string format;
  std::string name;
  /// In the C interface's binary encoding; empty when absent.
  std::string metadata;
  int64_t flags = 0;
  Layout layout;
  std::vector<Field> children = {};
  /// The type of the values. `format` is then that of the codes.
  std::shared_ptr<const Field> dictionary = {};
  Codes codes = Codes::any;

  /// Empty if there is no such key.
  [[nodiscard]] std::string_view metadata_value(std::string_view key) const noexcept;
  /// `new_format` must be valid.
  void set_format(std::string_view new_format);
  /// Throws `Unsupported` if this is an extension type that would misread another storage layout.
  void require_flexible_storage(const char* change) const;
};

using FieldPtr = std::shared_ptr<const Field>;

/// Without a name or children.
std::shared_ptr<Field> plain_field(std::string_view format);
/// Throws `InvalidArgument` unless the batch has a column there.
std::size_t column_index(const Field& batch, int64_t index);
/// Throws `InvalidArgument` unless exactly one column has this name.
std::size_t column_named(const Field& batch, std::string_view name);

/// Whether formats agree throughout. Names, flags and metadata may differ.
bool same_formats(const Field& left, const Field& right) noexcept;
/// Whether formats, and the names below the root, agree throughout.
bool same_type(const Field& left, const Field& right) noexcept;

/// The way from the root to a node, kept on the stack and spelled out only for an error.
struct Path {
  static constexpr int64_t in_dictionary = -1;

  const Path* parent = nullptr;
  std::string_view name = {};
  int64_t index = 0;

  [[nodiscard]] Path child(const Field& parent_field, std::size_t position) const noexcept {
    return {this, parent_field.children[position].name, static_cast<int64_t>(position)};
  }
  [[nodiscard]] Path dictionary() const noexcept { return {this, "<dictionary>", in_dictionary}; }
  /// "column 'trips.item.fare'". A node without a name is shown by its position.
  [[nodiscard]] std::string describe() const;
};

}  // namespace nock::detail
