#pragma once

#include "array/stored.hpp"
#include "nock/dlpack_abi.h"

namespace nock::detail {

/// Throws `Unsupported`, naming the column, unless a tensor can show it as it is.
void require_plain_numbers(const Stored& column);

/// `DLManagedTensor` or `DLManagedTensorVersioned`, sharing the column's memory. `flags` go only
/// into the latter.
template <class Managed>
Managed* export_tensor(const Stored& column, std::uint64_t flags);

}  // namespace nock::detail
