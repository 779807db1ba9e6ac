#include "tensor/row_shape.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <optional>

#include "types/invalid.hpp"

namespace nock::detail {
namespace {

using Sizes = std::vector<int64_t>;

/// Removes `token`, and any white space before it, from the start of `json`. Returns whether the
/// token was there.
bool skip_token(std::string_view& json, std::string_view token) {
  json.remove_prefix(std::min(json.find_first_not_of(" \n\t\r"), json.size()));
  if (!json.starts_with(token)) return false;
  json.remove_prefix(token.size());
  return true;
}

/// Returns the text from the value of `key` on, in a flat JSON object. It is "null" if there is no
/// such key.
std::string_view json_member(std::string_view json, std::string_view key) {
  const std::string quoted = str_cat("\"", key, "\"");
  for (std::size_t at = json.find(quoted); at != std::string_view::npos; at = json.find(quoted)) {
    json.remove_prefix(at + quoted.size());
    if (skip_token(json, ":")) return json;
  }
  return "null";
}

/// Returns the array of sizes that `json` starts with, or no value if it is anything else. Where
/// `may_be_null`, a null is `any_length`.
std::optional<Sizes> json_sizes(std::string_view json, bool may_be_null = false) {
  if (!skip_token(json, "[")) return std::nullopt;
  Sizes sizes;
  while (!skip_token(json, "]")) {
    if (!sizes.empty() && !skip_token(json, ",")) return std::nullopt;
    int64_t& size = sizes.emplace_back(any_length);
    if (skip_token(json, "null")) {
      if (may_be_null) continue;
      return std::nullopt;
    }
    const char* begin = std::to_address(json.begin());
    const auto [end, error] = std::from_chars(begin, begin + json.size(), size);
    if (error != std::errc{} || size < 0) return std::nullopt;
    json.remove_prefix(static_cast<std::size_t>(end - begin));
  }
  return sizes;
}

int64_t product_of(const Sizes& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, saturating_product);
}

/// The shape that an extension type gives each row.
struct StatedShape {
  Sizes sizes;
  Sizes permutation;
  /// True if each axis has a level of lists, and false if one level holds them all.
  bool is_nested = false;
};

std::optional<StatedShape> stated_shape(const Field& list, const Path& path) {
  const std::string_view extension = list.metadata_value("ARROW:extension:name");
  const bool is_arrows = extension == "arrow.fixed_shape_tensor";
  const bool is_rays =
      extension == "ray.data.arrow_tensor" || extension == "ray.data.arrow_tensor_v2";
  const bool is_nested =
      extension.starts_with("datasets.features.") && extension.ends_with("DExtensionType");
  if (!is_arrows && !is_rays && !is_nested) return std::nullopt;
  // Arrow writes {"shape": [2, 3]}, Ray writes [2, 3], and Hugging Face writes [[2, 3], "int64"].
  const std::string_view json = list.metadata_value("ARROW:extension:metadata");
  std::string_view shape = is_arrows ? json_member(json, "shape") : json;
  if (is_nested) skip_token(shape, "[");
  const auto sizes = json_sizes(shape, is_nested);
  if (!sizes)
    invalid(path, "the metadata of its type ", quote(extension),
            " has no shape in JSON: ", quote(json));
  Sizes plain(sizes->size());
  std::iota(plain.begin(), plain.end(), 0);
  std::string_view order = json_member(json, "permutation");
  const auto permutation = skip_token(order, "null") ? plain : json_sizes(order);
  if (!permutation || !std::ranges::is_permutation(*permutation, plain))
    invalid(path, "the permutation in ", quote(json), " does not match its shape");
  return StatedShape{*sizes, *permutation, is_nested};
}

/// Adds the list's axes to `shape`, in the order of memory, and their logical order to `order`.
void add_axes(const Field& list, const Path& path, Sizes& shape, Sizes& order) {
  const auto stated = stated_shape(list, path);
  const StatedShape axes =
      stated && !stated->is_nested ? *stated : StatedShape{{list.layout.width}, {0}};
  if (product_of(axes.sizes) != list.layout.width) {
    invalid(path, "the shape in ", quote(list.metadata_value("ARROW:extension:metadata")),
            " does not match its ", list.layout.width, " elements");
  }
  for (const int64_t axis : axes.permutation) order.push_back(std::ssize(shape) + axis);
  shape.insert(shape.end(), axes.sizes.begin(), axes.sizes.end());
}

}  // namespace

std::vector<int64_t> stated_lengths(const Field& list, const Path& path) {
  const auto stated = stated_shape(list, path);
  if (!stated) return {};
  return stated->is_nested ? stated->sizes : Sizes{product_of(stated->sizes)};
}

DeviceTensor shaped_like(const Field& type, int64_t rows, Buffer elements, DType dtype,
                         const ResolvedDevice& location, EventPtr ready) {
  std::vector<int64_t> shape{rows};
  std::vector<int64_t> order{0};
  for (const Field* list = &type; list->layout.kind == Kind::fixed_list;
       list = &list->children.front()) {
    add_axes(*list, Path{.name = type.name}, shape, order);
  }
  DeviceTensor tensor = dense_tensor(std::move(elements), dtype, shape, location, std::move(ready));
  const std::vector<int64_t> strides = tensor.strides;
  for (std::size_t i = 0; i < order.size(); ++i) {
    tensor.shape[i] = shape[order[i]];
    tensor.strides[i] = strides[order[i]];
  }
  return tensor;
}

}  // namespace nock::detail
