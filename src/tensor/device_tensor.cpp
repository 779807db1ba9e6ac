#include "tensor/device_tensor.hpp"

#include "compute/host_fallback.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "tensor/dtype.hpp"

namespace nock::detail {

DeviceTensor dense_tensor(Buffer elements, DType dtype, std::vector<int64_t> shape,
                          const ResolvedDevice& location, EventPtr ready) {
  std::vector<int64_t> strides(shape.size());
  int64_t count = 1;
  for (std::size_t i = shape.size(); i-- > 0; count = saturating_product(count, shape[i]))
    strides[i] = count;
  Array array{.length = count, .buffers = {Buffer{}, count == 0 ? Buffer{} : std::move(elements)}};
  return {std::make_shared<const DeviceArray>(DeviceArray{
              plain_field(dtype_info(dtype).format), std::move(array), location, std::move(ready)}),
          dtype, std::move(shape), std::move(strides)};
}

std::vector<TensorResult> make_on_host(
    const DeviceArray& data, const StreamRef& stream, Copy copy,
    const std::function<std::vector<TensorResult>(const DeviceArray&)>& make) {
  const Meter meter;
  // Callbacks can only read, so the tensors could not go back.
  static_cast<void>(data.location.require_backend());
  Receipt receipt{.zero_copy = false, .route = Route::copy_through_host};
  HostFallback::explain(receipt, data.location, "converted");
  refuse_if_forbidden(receipt, copy);
  const HostFallback fallback{data};
  std::vector<TensorResult> made = make(*fallback.download(stream));
  for (TensorResult& each : made) each.tensor.flat = fallback.upload(*each.tensor.flat, stream);
  meter.read_into(receipt);
  record_receipt(receipt);
  for (TensorResult& each : made) each.receipt = receipt;
  return made;
}

}  // namespace nock::detail
