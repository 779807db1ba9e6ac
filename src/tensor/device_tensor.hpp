#pragma once

#include "array/device_array.hpp"
#include "nock/tensor.hpp"

namespace nock::detail {

/// What a tensor is.
struct DeviceTensor {
  /// The elements in the order of memory, as a column without nulls or an offset.
  DeviceArrayPtr flat;
  DType dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;

  [[nodiscard]] const Buffer& buffer() const noexcept { return flat->array.buffers[1]; }
};

struct TensorResult {
  DeviceTensor tensor;
  Receipt receipt = {};
};

/// Row-major over `elements`, which are ready after `ready`.
DeviceTensor dense_tensor(Buffer elements, DType dtype, std::vector<int64_t> shape,
                          const ResolvedDevice& location, EventPtr ready);

}  // namespace nock::detail
