#include "load/uploader.hpp"

#include "exchange/view_or_copy.hpp"
#include "memory/staging_ring.hpp"
#include "telemetry/trace.hpp"

namespace nock::detail {

Feeder::Feeder(const Recipe& recipe, std::shared_ptr<const Columns> columns)
    : demand_(recipe.demand),
      columns_(std::move(columns)),
      budget_(recipe.options.max_bytes, is_host(demand_.place.space) ? 0 : Ring::capacity),
      resident_(columns_->positions.size()) {}

Loaded Feeder::feed(const Cut& cut, const std::function<void()>& pause) {
  const TraceRange range{"nock: load"};
  Loaded out;
  const Admission admission{[&](int64_t bytes) {
                              while (!budget_.has_room(out.ticket, bytes)) pause();
                            },
                            [&](Block& block) { budget_.claim(out.ticket, block); }};
  const auto order_for = [&](const FieldPtr& type, const Demand& demand,
                             std::span<const int64_t> rows) {
    Order order{demand, type, {}, {rows.empty() ? Copy::when_needed : Copy::always}};
    // Every batch must have the type that the stream declares.
    order.may_widen = false;
    order.rows = rows;
    order.admission = &admission;
    return order;
  };
  out.batch = deliver(cut.window->chunks, order_for(columns_->plain, demand_, cut.rows));

  auto batch = std::make_shared<Stored>(*out.batch.stored);
  batch->field = columns_->delivered;
  std::vector<Resident> resident = resident_;
  for (std::size_t i = 0; i < resident.size(); ++i) {
    const StoredPtr& values = cut.window->dictionaries[i];
    if (!values) continue;
    if (resident[i].on_host != values) {
      const Delivery sent = deliver({&values, 1}, order_for(values->field, {demand_.place}, {}));
      // Then no batch's event need stand for it.
      sent.stored->synchronize();
      add(out.batch.receipt, sent.receipt);
      resident[i] = {values, sent.stored};
    }
    batch->array.children[i].dictionary = {resident[i].on_device, &resident[i].on_device->array};
  }
  resident_ = std::move(resident);
  out.batch.stored = std::move(batch);
  return out;
}

}  // namespace nock::detail
