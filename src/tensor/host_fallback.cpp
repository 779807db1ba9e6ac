#include "tensor/host_fallback.hpp"

#include "exchange/view_or_copy.hpp"
#include "telemetry/counters.hpp"

namespace nock::detail {

std::vector<MadeTensor> by_way_of_host(
    const Stored& data, const StreamRef& stream, Copy copy,
    const std::function<std::vector<MadeTensor>(const Stored&)>& make) {
  const Meter meter;
  Receipt receipt{.zero_copy = false, .route = Route::copy_through_host};
  note_no_kernel(receipt, data.place, "converted");
  refuse_if_forbidden(receipt, copy);
  std::vector<MadeTensor> made =
      make(*transfer(data.field, std::array{&data}, {Place::cpu(), stream}).stored);
  for (MadeTensor& each : made) {
    StoredPtr& flat = each.tensor.flat;
    flat = transfer(flat->field, std::array{flat.get()}, {data.place, stream}).stored;
  }
  meter.read_into(receipt);
  publish(receipt);
  for (MadeTensor& each : made) each.receipt = receipt;
  return made;
}

}  // namespace nock::detail
