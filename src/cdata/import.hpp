/// Imports Arrow's C structs. An import trusts nothing that it can check without reading a buffer.
#pragma once

#include "array/device_array.hpp"
#include "cdata/owned.hpp"

namespace nock::detail {

/// What the root of an import must be.
enum class Root {
  any,
  batch,  ///< A struct without null rows. Its offset moves to its children.
};

/// Copies the schema, which the caller still owns.
FieldPtr import_schema(const ArrowSchema& schema, Root root);

/// Checks the array and takes it over, without a copy. If `producer` is named, the array is ready
/// after the work now queued on that stream. `probe` is for memory that can vanish, and does the
/// job of `Allocation::probe`.
std::shared_ptr<DeviceArray> import_array(FieldPtr field, Owned<ArrowDeviceArray> array, Root root,
                                          const StreamRef& producer = {},
                                          std::function<void()> probe = {});

}  // namespace nock::detail
