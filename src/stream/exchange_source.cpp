#include "stream/exchange_source.hpp"

#include <utility>

#include "exchange/view_or_copy.hpp"

namespace nock::detail {
namespace {

class ExchangeSource final : public ChunkSource {
 public:
  ExchangeSource(ChunkSourcePtr source, ExchangeRequest request, bool stays_put)
      : ChunkSource(request.target(),
                    stays_put ? source->device_type() : request.spec.location.device.type()),
        source_(std::move(source)),
        request_(std::move(request)),
        stays_put_(stays_put) {
    // Every chunk must have the type that the stream declares.
    request_.copy.plan.may_widen = nullptr;
  }

  /// A chunk whose view or copy fails stays in `pending_`, so that a retry loses nothing.
  void await_next() override {
    if (!pending_) pending_ = source_->next();
    if (!pending_) return;
    if (stays_put_) request_.spec.location = pending_->data->location;
    result_ = view_or_copy({&pending_->data, 1}, request_);
    pending_.reset();
  }

 private:
  std::optional<ArrayResult> produce() override { return std::exchange(result_, std::nullopt); }

  std::optional<ArrayResult> pending_;
  std::optional<ArrayResult> result_;
  ChunkSourcePtr source_;
  ExchangeRequest request_;
  bool stays_put_;
};

}  // namespace

ChunkSourcePtr view_or_copy_each(ChunkSourcePtr source, const Destination& destination,
                                 const StreamRef& stream, const Options& options) {
  ExchangeRequest request{TargetSpec::of(destination, ResolvedDevice::cpu()), source->field(),
                          stream, options};
  return std::make_unique<ExchangeSource>(std::move(source), std::move(request),
                                          !destination.device());
}

}  // namespace nock::detail
