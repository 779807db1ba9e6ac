/// Takes rows of any layout, in any order, where the data lies.
#pragma once

#include "array/device_array.hpp"
#include "kernels/permutation.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {

class RowMajorLayout;

/// Implements the public `take`. The indices are integers on any device.
ArrayResult take(const DeviceArrayPtr& data, const DeviceArrayPtr& indices,
                 const StreamRef& stream);
/// Does the same without a receipt, for data whose device has kernels, and integers without nulls.
DeviceArrayPtr take_with_kernels(const DeviceArrayPtr& data, DeviceArrayPtr indices,
                                 const StreamRef& stream);
/// Takes every row in order, which leaves out the elements that no row refers to. There must be
/// rows, on a device that has kernels.
DeviceArrayPtr take_all(const DeviceArrayPtr& data, const StreamRef& stream);

/// The rows at `count` positions of `order`, from `first` on, in batches of `batch_rows`. Past its
/// end, the order starts again.
struct OrderedRows {
  Permutation order;
  int64_t first = 0;
  int64_t count = 0;
  int64_t batch_rows = 0;
};

/// Returns batches of type `field`, which share their launches and are ready on return. The rows
/// are counted through all of `chunks`. Those lie in one location that has kernels, have one
/// dictionary between them, and differ from `field` at most in the widths of offsets. With a
/// `layout`, the chunks must be results of its `interleave`.
std::vector<std::shared_ptr<DeviceArray>> take_batches(const FieldPtr& field,
                                                       std::span<const DeviceArrayPtr> chunks,
                                                       const OrderedRows& rows,
                                                       const MemoryLimiter* limiter,
                                                       const RowMajorLayout* layout = nullptr);

}  // namespace nock::detail
