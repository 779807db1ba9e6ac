/// Chooses a batch's columns for a matrix, and prepares those that a kernel cannot read as they
/// are.
#pragma once

#include "tensor/device_tensor.hpp"

namespace nock::detail {

TensorResult to_matrix(const DeviceArray& batch, const MatrixOptions& options,
                       const StreamRef& stream);

}  // namespace nock::detail
