/// Derives a tensor's shape and strides from a column's type.
#pragma once

#include "tensor/device_tensor.hpp"
#include "types/field.hpp"

namespace nock::detail {

/// Returns a tensor over `elements`, with `rows` rows of `type`. Fixed-size lists give it more
/// axes, as does the shape of a fixed-shape tensor, whose permutation becomes strides.
DeviceTensor shaped_like(const Field& type, int64_t rows, Buffer elements, DType dtype,
                         const ResolvedDevice& location, EventPtr ready);

}  // namespace nock::detail
