/// Turns columns into tensors: in place where their layout allows it, and else by a cast.
#pragma once

#include "tensor/device_tensor.hpp"

namespace nock::detail {

/// Views the column in place. It queues nothing, so the caller must wait for `ready`. Throws
/// `Unsupported` if a copy is needed, or a check of the lengths of lists.
DeviceTensor view_as_tensor(const DeviceArray& column);

TensorResult to_tensor(const DeviceArray& column, const CastOptions& options,
                       const StreamRef& stream);
TensorResult mask_of(const DeviceArray& column, const StreamRef& stream);
TensorResult codes_of(const DeviceArray& column, const CastOptions& options,
                      const StreamRef& stream);

}  // namespace nock::detail
