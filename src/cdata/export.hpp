/// Exports schemas and arrays through Arrow's C data interface.
#pragma once

#include "array/device_array.hpp"
#include "cdata/owned.hpp"
#include "nock/options.hpp"

namespace nock::detail {

Owned<ArrowSchema> export_schema(FieldPtr field);

/// Exports an array with exact null counts, one offset if it is empty, and children that own their
/// buffers.
Owned<ArrowDeviceArray> export_array(const DeviceArray& data, const ExportOptions& options);

/// Throws `CopyRequired`, with advice, unless `type` is the CPU. It guards the interfaces that have
/// no device field.
void require_cpu(ArrowDeviceType type);

}  // namespace nock::detail
