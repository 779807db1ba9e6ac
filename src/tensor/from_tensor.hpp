/// A producer's tensor as a column.
#pragma once

#include "array/device_array.hpp"
#include "nock/dlpack_abi.h"
#include "nock/options.hpp"

namespace nock::detail {

using OwnedTensor = std::shared_ptr<DLManagedTensorVersioned>;

/// Calls the deleter, even if this fails.
OwnedTensor own_tensor(DLManagedTensorVersioned* tensor);

/// In place if Arrow lays its numbers out so, and else by a copy on `producer`, after whose queued
/// work the tensor is ready. Axes after the first become fixed-size lists.
ArrayResult from_tensor(OwnedTensor owned, const StreamRef& producer, Copy copy);

/// `mask` has booleans without offsets or nulls, in the same place: one for each of the column's
/// rows, or of its lists' elements at some depth.
DeviceArrayPtr with_validity(const DeviceArray& column, const DeviceArray& mask);

}  // namespace nock::detail
