/// Derives a tensor's shape and strides from a column's type.
#pragma once

#include "tensor/device_tensor.hpp"
#include "types/field.hpp"

namespace nock::detail {

/// Stands for a length that a type leaves open.
inline constexpr int64_t any_length = -1;

/// Returns the lengths that a list's extension type states for its levels, outermost first. There
/// are none unless it is a tensor type of Arrow, Ray or Hugging Face.
std::vector<int64_t> stated_lengths(const Field& list, const Path& path);

/// Returns a tensor over `elements`, with `rows` rows of `type`. Fixed-size lists give it more
/// axes, as does the shape of a tensor type, whose permutation becomes strides.
DeviceTensor shaped_like(const Field& type, int64_t rows, Buffer elements, DType dtype,
                         const ResolvedDevice& location, EventPtr ready);

}  // namespace nock::detail
