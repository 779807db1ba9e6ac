#include "exchange/cudf_types.hpp"

#include <optional>

#include "base/strings.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

/// Returns no value if cuDF has the node's type. Otherwise it returns how PyArrow can change that
/// type, which is empty if it cannot.
std::optional<std::string_view> cudf_type_advice(const Field& field) noexcept {
  const Layout& layout = field.layout;
  const std::string_view format = field.format;
  if (const Field* values = field.dictionary.get()) {
    const bool is_flat = !values->dictionary && !values->format.starts_with('+');
    if (!is_flat) return "decode it with dictionary_decode()";
  }
  const bool has_bytes = layout.kind == Kind::binary || layout.kind == Kind::binary_view;
  if ((has_bytes && !layout.is_text) || format.starts_with("w:"))
    return "cast it to string if it holds text";
  if (format == "n") return "cast it to another type, such as int8";
  if (format == "e") return "cast it to float32";
  if (format == "tdm") return "cast it to date32";
  if (format.starts_with("tt")) return layout.width == 4 ? "cast it to int32" : "cast it to int64";
  if (format.starts_with("d:") && layout.width > 16) return "cast it to decimal128 or float64";
  if (layout.is_map) return "cast it to a list of structs";
  if (layout.kind == Kind::run_end) return "decode it with pyarrow.compute.run_end_decode()";
  if (layout.is_union() || format.starts_with("ti")) return "";
  return std::nullopt;
}

}  // namespace

void refuse_cudf_length(const Field& field, const char* what) {
  throw Unsupported{str_cat(Path{.name = field.name}.describe(), " has more than ", most_cudf_rows,
                            " ", what, ", which is cuDF's limit; pass fewer at a time")};
}

void require_cudf_types(const Field& field, const Path& path) {
  if (const auto advice = cudf_type_advice(field)) {
    throw Unsupported{str_cat(path.describe(), " is ", type_name(field), ", which cuDF lacks; ",
                              advice->empty() ? "" : str_cat("in PyArrow, ", *advice, ", or else "),
                              "leave the column out with select()")};
  }
  for (std::size_t i = 0; i < field.children.size(); ++i)
    require_cudf_types(field.children[i], path.child(field, i));
  if (field.dictionary) require_cudf_types(*field.dictionary, path.dictionary());
}

void require_cudf_length(std::span<const DeviceArray* const> chunks) {
  int64_t rows = 0;
  for (const DeviceArray* chunk : chunks) {
    if (chunk->array.length > most_cudf_rows - rows) refuse_cudf_length(*chunk->field, "rows");
    rows += chunk->array.length;
  }
}

}  // namespace nock::detail
