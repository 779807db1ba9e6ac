#include "load/uploader.hpp"

#include "exchange/view_or_copy.hpp"
#include "memory/staging_ring.hpp"
#include "telemetry/receipt.hpp"
#include "telemetry/trace.hpp"

namespace nock::detail {

Uploader::Uploader(const LoaderState& state, std::shared_ptr<const Columns> columns)
    : spec_(state.spec),
      columns_(std::move(columns)),
      budget_(state.options.max_bytes, is_host(spec_.location.space) ? 0 : StagingRing::capacity),
      resident_(columns_->positions.size()) {}

Loaded Uploader::upload(const HostBatch& host_batch, const std::function<void()>& pause) {
  const TraceRange range{"nock: load"};
  Loaded out;
  const MemoryLimiter limiter{[&](std::span<const BufferRequest> blocks) {
                                int64_t bytes = 0;
                                for (const BufferRequest& block : blocks)
                                  bytes += Pool::size_class(block.bytes);
                                while (!budget_.has_room(out.reservation, bytes)) pause();
                              },
                              [&](Block& block) { budget_.charge(out.reservation, block); }};
  const auto request_for = [&](const FieldPtr& type, const TargetSpec& spec,
                               std::span<const int64_t> rows) {
    ExchangeRequest request{spec, type, {}, {rows.empty() ? Copy::when_needed : Copy::always}};
    // Every batch must have the type that the stream declares.
    request.copy.plan.may_widen = nullptr;
    request.copy.plan.rows = rows;
    request.copy.limiter = &limiter;
    return request;
  };
  out.batch = view_or_copy(host_batch.window->chunks,
                           request_for(columns_->encoded, spec_, host_batch.rows));

  auto batch = std::make_shared<DeviceArray>(*out.batch.data);
  batch->field = columns_->output;
  std::vector<Resident> resident = resident_;
  for (std::size_t i = 0; i < resident.size(); ++i) {
    const DeviceArrayPtr& values = host_batch.window->dictionaries[i];
    if (!values) continue;
    if (resident[i].on_host != values) {
      const ArrayResult sent =
          view_or_copy({&values, 1}, request_for(values->field, {spec_.location}, {}));
      // After this wait, no batch's event has to cover the dictionary.
      sent.data->synchronize();
      merge_receipt(out.batch.receipt, sent.receipt);
      resident[i] = {values, sent.data};
    }
    batch->array.children[i].dictionary = {resident[i].on_device, &resident[i].on_device->array};
  }
  resident_ = std::move(resident);
  out.batch.data = std::move(batch);
  return out;
}

}  // namespace nock::detail
