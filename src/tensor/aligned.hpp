/// Aligns foreign numbers, which may lie at any address, for the kernels that cast them.
#pragma once

#include "array/device_array.hpp"
#include "nock/stream.hpp"

namespace nock::detail {

/// Returns the data as it is if a kernel may load its numbers whole, and else an aligned copy.
DeviceArray aligned_for_kernels(const DeviceArray& data, const StreamRef& stream);

}  // namespace nock::detail
