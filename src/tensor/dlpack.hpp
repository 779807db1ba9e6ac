/// Exports tensors through DLPack.
#pragma once

#include "nock/dlpack_abi.h"
#include "tensor/device_tensor.hpp"

namespace nock::detail {

/// Returns the address of a fixed-width column's first value, or null if it has no bytes. The
/// caller must have the right to write there.
std::byte* first_value_to_write(const DeviceArray& column);

/// Returns a `DLManagedTensor` or `DLManagedTensorVersioned` that shares the tensor's memory. Only
/// the versioned one carries `flags`. A lease's tensor holds `writers`, and the lease orders the
/// work on it.
template <class Managed>
Managed* export_tensor(DeviceTensor tensor, std::uint64_t flags,
                       std::shared_ptr<const void> writers = {});

}  // namespace nock::detail
