/// The data behind a `Tensor`.
#pragma once

#include <functional>

#include "array/device_array.hpp"
#include "nock/tensor.hpp"

namespace nock::detail {

/// Elements on some device, with their type, shape and strides.
struct DeviceTensor {
  /// The elements in the order of memory, as a column without nulls or an offset.
  DeviceArrayPtr flat;
  DType dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  /// Exports follow this, rather than the member of `flat`.
  StreamRef confined_to = {};

  [[nodiscard]] const Buffer& buffer() const noexcept { return flat->array.buffers[1]; }
};

struct TensorResult {
  DeviceTensor tensor;
  Receipt receipt = {};
};

/// Returns a row-major tensor over `elements`, which are ready after the event `ready`.
DeviceTensor dense_tensor(Buffer elements, DType dtype, std::vector<int64_t> shape,
                          const ResolvedDevice& location, EventPtr ready);

/// Runs `make` on the host for data whose device has no kernels, and copies its tensors back there.
std::vector<TensorResult> make_on_host(
    const DeviceArray& data, const StreamRef& stream, Copy copy,
    const std::function<std::vector<TensorResult>(const DeviceArray&)>& make);

}  // namespace nock::detail
