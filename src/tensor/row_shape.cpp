#include "tensor/row_shape.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "types/invalid.hpp"

namespace nock::detail {
namespace {

/// Returns the integers of the array at `key` in a flat JSON object, or no value if there is no
/// such array.
std::optional<std::vector<int64_t>> json_integers(std::string_view json, std::string_view key) {
  std::string compact{json};
  std::erase_if(compact, [](char each) {
    return each == ' ' || each == '\n' || each == '\t' || each == '\r';
  });
  const std::string start = str_cat("\"", key, "\":[");
  const std::size_t found = compact.find(start);
  if (found == std::string::npos) return std::nullopt;
  std::vector<int64_t> numbers;
  const char* at = compact.c_str() + found + start.size();
  while (*at != ']') {
    const auto [next, error] =
        std::from_chars(at, compact.c_str() + compact.size(), numbers.emplace_back());
    if (error != std::errc{} || numbers.back() < 0) return std::nullopt;
    at = *next == ',' ? next + 1 : next;
  }
  return numbers;
}

/// Adds the list's axes to `shape`, in the order of memory, and their logical order to `order`.
void add_axes(const Field& list, const Path& path, std::vector<int64_t>& shape,
              std::vector<int64_t>& order) {
  const bool is_tensor = list.metadata_value("ARROW:extension:name") == "arrow.fixed_shape_tensor";
  const std::string_view json = is_tensor ? list.metadata_value("ARROW:extension:metadata") : "";
  const auto sizes =
      is_tensor ? json_integers(json, "shape") : std::vector<int64_t>{list.layout.width};
  if (!sizes || std::accumulate(sizes->begin(), sizes->end(), int64_t{1}, saturating_product) !=
                    list.layout.width) {
    invalid(path, "the shape in ", quote(json), " does not match its ", list.layout.width,
            " elements");
  }
  std::vector<int64_t> plain(sizes->size());
  std::iota(plain.begin(), plain.end(), 0);
  const auto permutation = json_integers(json, "permutation").value_or(plain);
  if (!std::ranges::is_permutation(permutation, plain)) {
    invalid(path, "the permutation in ", quote(json), " does not match its shape");
  }
  for (const int64_t axis : permutation) order.push_back(std::ssize(shape) + axis);
  shape.insert(shape.end(), sizes->begin(), sizes->end());
}

}  // namespace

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
