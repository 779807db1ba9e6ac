/// Checks an `ArrowSchema`, and copies it into a `Field`.
#include <cstring>

#include "base/process.hpp"
#include "cdata/import.hpp"
#include "types/element.hpp"
#include "types/invalid.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

constexpr int64_t max_metadata_bytes = gib;

std::string_view metadata_of(const char* metadata, const Path& path) {
  if (!metadata) return {};
  int64_t size = 0;
  const auto take_count = [&] {
    const auto count = load<std::int32_t>(reinterpret_cast<const std::byte*>(metadata) + size, 0);
    if (count < 0) invalid(path, "its metadata has the negative count or length ", count);
    size += 4;
    return int64_t{count};
  };
  for (int64_t strings = 2 * take_count(); strings > 0; --strings) {
    const int64_t length = take_count();
    size += length;
    if (size > max_metadata_bytes) {
      invalid(path, "its metadata is larger than ", size_text(max_metadata_bytes));
    }
  }
  return {metadata, static_cast<std::size_t>(size)};
}

void read_format(const char* format, Field& out, const Path& path) {
  if (!format) invalid(path, "its format string is null");
  out.format = format;
  if (parse_format(out.format, out.layout)) return;
  if (out.format.starts_with("_pl")) {
    throw Unsupported{str_cat(path.describe(), ": ", quote(format),
                              " is a private format of Polars; ",
                              "cast the column first, to Int64 or Decimal(38, 0) say")};
  }
  invalid(path, quote(format), " is not an Arrow format string");
}

void check_children(const Field& field, const Path& path) {
  const Layout& layout = field.layout;
  if (layout.is_map) {
    const Field& entries = field.children[0];
    if (entries.layout.kind != Kind::structure || entries.children.size() != 2) {
      invalid(path, "a map's child must be a struct of a key and a value");
    }
  }
  if (layout.kind == Kind::run_end) {
    const Field& ends = field.children[0];
    if (ends.layout.number != Number::signed_integer || ends.layout.width < 2 || ends.dictionary) {
      invalid(path, "run ends must be int16, int32 or int64, not ", type_name(ends));
    }
  }
}

bool is_same_text(const char* given, const std::string& known) noexcept {
  const char* expected = known.c_str();
  for (; *given == *expected; ++given, ++expected) {
    if (*given == 0) return true;
  }
  return false;
}

/// Returns whether reading `schema` would give `field` again. It looks no further than reading
/// would.
bool is_same(const ArrowSchema* schema, const Field& field) noexcept {
  if (!schema || !schema->release || !schema->format || schema->flags != field.flags ||
      schema->n_children != std::ssize(field.children) ||
      !schema->dictionary != !field.dictionary || !is_same_text(schema->format, field.format) ||
      !is_same_text(schema->name ? schema->name : "", field.name) ||
      !schema->metadata != field.metadata.empty() ||
      (!field.children.empty() && !schema->children)) {
    return false;
  }
  // The metadata is compared byte by byte, since shorter metadata differs before it ends.
  for (std::size_t i = 0; schema->metadata && i < field.metadata.size(); ++i) {
    if (schema->metadata[i] != field.metadata[i]) return false;
  }
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    if (!is_same(schema->children[i], field.children[i])) return false;
  }
  return !field.dictionary || is_same(schema->dictionary, *field.dictionary);
}

struct LatestSchema : Shared<Field> {};

class SchemaReader {
 public:
  void read(const ArrowSchema* schema, Field& out, Path path, int depth) {
    if (!schema) invalid(path, "its schema is null");
    if (!schema->release) invalid(path, "its schema was already released");
    if (schema->name) path.name = out.name = schema->name;
    if (path.index == Path::in_dictionary) path = path.parent->dictionary();
    if (depth > max_depth) {
      invalid(path, "it is nested more than ", max_depth, " deep, or its schema has a cycle");
    }
    read_format(schema->format, out, path);
    out.metadata = metadata_of(schema->metadata, path);
    out.flags = schema->flags;

    out.children.resize(count_children(*schema, out, path));
    for (std::size_t i = 0; i < out.children.size(); ++i) {
      read(schema->children[i], out.children[i], path.child(out, i), depth + 1);
    }
    check_children(out, path);
    if (schema->dictionary) {
      if (!out.layout.is_integer())
        invalid(path, "dictionary codes must be integers, not ", type_name(out));
      auto values = std::make_shared<Field>();
      take_nodes(1, path);
      read(schema->dictionary, *values, path.dictionary(), depth + 1);
      out.dictionary = std::move(values);
    }
  }

 private:
  std::size_t count_children(const ArrowSchema& schema, const Field& field, const Path& path) {
    const int64_t count = schema.n_children;
    const int64_t wanted = field.layout.is_union() ? std::ssize(field.layout.type_ids)
                                                   : layout_spec(field.layout.kind).children;
    if (count < 0) invalid(path, "its schema has ", count, " children");
    if (wanted != any_number && count != wanted) {
      invalid(path, "the format ", quote(field.format), " needs ", wanted,
              " children, but its schema has ", count);
    }
    if (count > 0 && !schema.children) invalid(path, "its schema's list of children is null");
    take_nodes(count, path);
    return static_cast<std::size_t>(count);
  }

  void take_nodes(int64_t count, const Path& path) {
    if (count > nodes_left_) invalid(path, "the schema has more than ", max_nodes, " nodes");
    nodes_left_ -= count;
  }

  int64_t nodes_left_ = max_nodes - 1;
};

}  // namespace

FieldPtr import_schema(const ArrowSchema& schema, Root root) {
  // A producer mostly sends one schema with batch after batch, and comparing is cheaper than
  // reading.
  auto& latest = immortal<LatestSchema>();
  FieldPtr field = latest.get();
  if (!field || !is_same(&schema, *field)) {
    auto read = std::make_shared<Field>();
    SchemaReader{}.read(&schema, *read, {}, 0);
    field = std::move(read);
    latest.set(field);
  }
  if (root == Root::batch && field->layout.kind != Kind::structure) {
    invalid(Path{.name = field->name}, "a record batch must be a struct, not ", type_name(*field),
            "; import it as a column instead");
  }
  return field;
}

}  // namespace nock::detail
