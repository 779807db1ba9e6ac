/// Imports a producer's DLPack tensor as a column.
#pragma once

#include "array/device_array.hpp"
#include "nock/dlpack_abi.h"
#include "nock/options.hpp"

namespace nock::detail {

using OwnedTensor = std::shared_ptr<DLManagedTensorVersioned>;

/// Takes ownership of `tensor`. Its deleter is called even if this fails.
OwnedTensor own_tensor(DLManagedTensorVersioned* tensor);

/// Uses the tensor's memory in place if Arrow lays its numbers out that way, and else copies it on
/// `producer`. The tensor is ready after the work queued on that stream, or on the legacy default
/// stream if none is named. Axes after the first become fixed-size lists.
ArrayResult from_tensor(OwnedTensor owned, const StreamRef& producer, const Options& options);

/// Returns `column` with `mask` as its validity. `mask` is in the same location, and has booleans
/// without offsets or nulls: one for each of the column's rows, or of its lists' elements at some
/// depth.
DeviceArrayPtr with_validity(const DeviceArray& column, const DeviceArray& mask);

}  // namespace nock::detail
