/// Import trusts nothing that it can check without reading a buffer.
#pragma once

#include "array/device_array.hpp"
#include "cdata/owned.hpp"

namespace nock::detail {

/// What the root of an import must be.
enum class Root {
  any,
  batch,  ///< A struct without null rows. Its offset moves to its children.
};

/// Copies the schema, which stays the caller's.
FieldPtr import_schema(const ArrowSchema& schema, Root root);

/// If `producer` is named, the array is ready after the work now queued on it. `probe` is for
/// memory that can vanish, and is as `Allocation::probe`.
std::shared_ptr<DeviceArray> import_array(FieldPtr field, Owned<ArrowDeviceArray> array, Root root,
                                          const StreamRef& producer = {},
                                          std::function<void()> probe = {});

}  // namespace nock::detail
