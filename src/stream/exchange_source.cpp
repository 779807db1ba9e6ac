#include "stream/exchange_source.hpp"

#include <utility>

#include "exchange/view_or_copy.hpp"

namespace nock::detail {
namespace {

class DeliveringSource final : public ChunkSource {
 public:
  DeliveringSource(ChunkSourcePtr source, Order order, bool stays_put)
      : ChunkSource(order.target,
                    stays_put ? source->device_type() : order.demand.place.device.type()),
        source_(std::move(source)),
        order_(std::move(order)),
        stays_put_(stays_put) {
    // Every chunk must have the type that the stream declares.
    order_.may_widen = false;
  }

  /// A chunk that cannot be delivered stays here, so that a retry loses nothing.
  void await_next() override {
    if (!undelivered_) undelivered_ = source_->next();
    if (!undelivered_) return;
    if (stays_put_) order_.demand.place = undelivered_->stored->place;
    delivered_ = deliver({&undelivered_->stored, 1}, order_);
    undelivered_.reset();
  }

 private:
  std::optional<Delivery> produce() override { return std::exchange(delivered_, std::nullopt); }

  std::optional<Delivery> undelivered_;
  std::optional<Delivery> delivered_;
  ChunkSourcePtr source_;
  Order order_;
  bool stays_put_;
};

}  // namespace

ChunkSourcePtr delivering(ChunkSourcePtr source, const Destination& destination,
                          const StreamRef& stream, const Options& options) {
  Order order{Demand::of(destination, Place::cpu()), source->field(), stream, options};
  return std::make_unique<DeliveringSource>(std::move(source), std::move(order),
                                            !destination.device());
}

}  // namespace nock::detail
