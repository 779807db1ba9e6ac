#include "tensor/host_fallback.hpp"

#include "exchange/view_or_copy.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"

namespace nock::detail {

std::vector<TensorResult> by_way_of_host(
    const DeviceArray& data, const StreamRef& stream, Copy copy,
    const std::function<std::vector<TensorResult>(const DeviceArray&)>& make) {
  const Meter meter;
  Receipt receipt{.zero_copy = false, .route = Route::copy_through_host};
  note_no_kernel(receipt, data.location, "converted");
  refuse_if_forbidden(receipt, copy);
  std::vector<TensorResult> made =
      make(*transfer(data.field, std::array{&data}, {ResolvedDevice::cpu(), stream}).data);
  for (TensorResult& each : made) {
    DeviceArrayPtr& flat = each.tensor.flat;
    flat = transfer(flat->field, std::array{flat.get()}, {data.location, stream}).data;
  }
  meter.read_into(receipt);
  record_receipt(receipt);
  for (TensorResult& each : made) each.receipt = receipt;
  return made;
}

}  // namespace nock::detail
