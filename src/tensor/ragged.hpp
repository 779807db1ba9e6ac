/// Turns rows of varying length into two tensors.
#pragma once

#include "tensor/device_tensor.hpp"

namespace nock::detail {

/// Returns the values and then the offsets of a column of lists, strings or binaries.
std::array<TensorResult, 2> ragged_of(const DeviceArray& column, const CastOptions& options,
                                      const StreamRef& stream);

}  // namespace nock::detail
