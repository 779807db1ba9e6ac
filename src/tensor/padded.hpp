/// Pads lists to one length.
#pragma once

#include <array>

#include "tensor/device_tensor.hpp"

namespace nock::detail {

/// Returns the values and then the mask of a column of lists.
std::array<TensorResult, 2> padded_of(const DeviceArray& column, const PadOptions& options,
                                      const StreamRef& stream);

}  // namespace nock::detail
