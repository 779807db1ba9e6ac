/// Full validation, which reads an array's buffers.
#pragma once

#include "array/device_array.hpp"

namespace nock::detail {

/// Checks the contents where they lie, with kernels on a device, and waits for the results. Throws
/// `InvalidArray` for the first error. Afterwards every null count is known.
void validate_contents(const DeviceArray& data, const StreamRef& stream);

}  // namespace nock::detail
