#include "tensor/row_shape.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <optional>

#include "base/json.hpp"
#include "types/invalid.hpp"

namespace nock::detail {
namespace {

using Sizes = std::vector<int64_t>;

/// Returns an array of sizes, or no value if `json` is anything else. Where `may_be_null`, a null
/// is `any_length`.
std::optional<Sizes> json_sizes(std::string_view json, bool may_be_null = false) {
  const std::vector<std::string_view> texts = json_elements(json);
  // Malformed text has no elements either.
  if (texts.empty() && json != "[]") return std::nullopt;
  Sizes sizes;
  for (const std::string_view text : texts) {
    int64_t& size = sizes.emplace_back(any_length);
    if (may_be_null && text == "null") continue;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), size);
    if (error != std::errc{} || end != text.end() || size < 0) return std::nullopt;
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
  if (const auto parts = json_elements(json); is_nested && !parts.empty()) shape = parts.front();
  const auto sizes = json_sizes(shape, is_nested);
  if (!sizes)
    invalid(path, "the metadata of its type ", quote(extension),
            " has no shape in JSON: ", quote(json));
  Sizes plain(sizes->size());
  std::iota(plain.begin(), plain.end(), 0);
  const std::string_view order = json_member(json, "permutation");
  const auto permutation = order.empty() || order == "null" ? plain : json_sizes(order);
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
