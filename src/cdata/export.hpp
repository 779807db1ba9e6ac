#pragma once

#include "array/device_array.hpp"
#include "cdata/owned.hpp"
#include "nock/options.hpp"

namespace nock::detail {

Owned<ArrowSchema> export_schema(FieldPtr field);

/// Exact null counts, one offset for an empty array, and children that own their buffers.
Owned<ArrowDeviceArray> export_array(const DeviceArray& data, const ExportOptions& options);

/// For the interfaces that have no device field. Throws, with advice, unless `type` is the CPU.
void require_cpu(ArrowDeviceType type);

}  // namespace nock::detail
