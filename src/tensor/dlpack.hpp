#pragma once

#include "nock/dlpack_abi.h"
#include "tensor/device_tensor.hpp"

namespace nock::detail {

/// Of a fixed-width column, for whoever has the right to write. Null if it has no bytes.
std::byte* first_value_to_write(const DeviceArray& column);

/// `DLManagedTensor` or `DLManagedTensorVersioned`, sharing the tensor's memory. `flags` go only
/// into the latter. A tensor of a lease holds `writers`, and the lease sees to its work.
template <class Managed>
Managed* export_tensor(DeviceTensor tensor, std::uint64_t flags,
                       std::shared_ptr<const void> writers = {});

}  // namespace nock::detail
