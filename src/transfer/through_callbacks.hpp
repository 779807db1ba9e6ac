/// Downloads from devices that nock can read only through the application's callbacks.
#pragma once

#include "transfer/transfer.hpp"

namespace nock::detail {

/// Copies a chunk on a device without a backend to the CPU, reading only the rows in view.
CopyResult download_through_callbacks(const FieldPtr& field, const DeviceArray& chunk,
                                      const PlanOptions& options);

}  // namespace nock::detail
