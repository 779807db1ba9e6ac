/// Implements `Data`, the members that `Batch` and `Column` have in common.
#include <algorithm>

#include "api/construct.hpp"
#include "base/strings.hpp"
#include "cdata/export.hpp"
#include "cdata/wrap.hpp"
#include "compute/take.hpp"
#include "exchange/view_or_copy.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/trace.hpp"
#include "transfer/array_source.hpp"

namespace nock {

using detail::Access;
using detail::Owned;

namespace {

/// `producer` is the stream whose queued work makes the array ready, if it has no event.
detail::ArrayResult import_structs(Owned<ArrowSchema> schema, Owned<ArrowDeviceArray> array,
                                   detail::Root root, const StreamRef& producer,
                                   const Destination& destination, const StreamRef& stream,
                                   const Options& options) {
  const detail::Meter meter;
  const detail::DeviceArrayPtr imported = [&] {
    const detail::TraceRange range{"nock: import"};
    return detail::import_array(detail::import_schema(*schema.get(), root), std::move(array), root,
                                producer);
  }();
  detail::ArrayResult out = detail::view_or_copy({&imported, 1}, destination, stream, options);
  meter.read_into(out.receipt);
  return out;
}

}  // namespace

template <class Self>
Self Data<Self>::import(ArrowSchema* schema, ArrowDeviceArray* array,
                        const Destination& destination, const StreamRef& stream,
                        const Options& options) {
  return detail::make<Self>(import_structs(Owned{schema}, Owned{array}, detail::root_of<Self>, {},
                                           destination, stream, options));
}

template <class Self>
Self Data<Self>::import(ArrowSchema* schema, ArrowArray* array, const Destination& destination,
                        const StreamRef& stream, const Options& options) {
  return import(schema, detail::on_cpu(array).get(), destination, stream, options);
}

template <class Self>
Self Data<Self>::wrap(const Buffers& buffers, Device device, const StreamRef& stream,
                      std::function<void()> release, const Options& options) {
  auto [schema, array] = detail::as_arrow(buffers, device, std::move(release));
  return detail::make<Self>(import_structs(std::move(schema), std::move(array),
                                           detail::root_of<Self>, stream, {}, stream, options));
}

template <class Self>
Self Data<Self>::join(std::span<const Self> chunks, const Destination& destination,
                      const StreamRef& stream, const Options& options) {
  std::vector<detail::DeviceArrayPtr> data(chunks.size());
  std::ranges::transform(chunks, data.begin(), Access::impl<Self>);
  return detail::make<Self>(detail::view_or_copy(data, destination, stream, options));
}

template <class Self>
Self Data<Self>::to(const Destination& destination, const StreamRef& stream,
                    const Options& options) const {
  return detail::make<Self>(detail::view_or_copy({&impl_, 1}, destination, stream, options));
}

template <class Self>
Self Data<Self>::offer(const Accepts& accepts, const StreamRef& stream,
                       const Options& options) const {
  return detail::make<Self>(detail::view_or_copy(
      {&impl_, 1},
      {detail::TargetSpec::of(accepts, impl_->location), impl_->field, stream, options}));
}

template <class Self>
Receipt Data<Self>::dry_run(const Accepts& accepts, const Options& options) const {
  return detail::dry_run(
      *impl_, {detail::TargetSpec::of(accepts, impl_->location), impl_->field, {}, options});
}

template <class Self>
Self Data<Self>::slice(std::int64_t offset, std::int64_t length) const {
  if (offset < 0 || length < 0) {
    throw InvalidArgument{detail::str_cat(
        "a slice's offset and length cannot be negative, but are ", offset, " and ", length)};
  }
  const detail::Array& array = impl_->array;
  offset = std::min(offset, array.length);
  length = std::min(length, array.length - offset);
  const auto slice_of = std::is_same_v<Self, Batch> ? detail::slice_columns : detail::slice;
  return detail::make_part<Self>(*impl_, impl_->field,
                                 slice_of(*impl_->field, array, offset, length));
}

template <class Self>
Self Data<Self>::take(const Column& indices, const StreamRef& stream) const {
  return detail::Inheritance{*impl_, stream}.make<Self>(
      detail::take(impl_, Access::impl(indices), stream));
}

template <class Self>
Device Data<Self>::device() const noexcept {
  return impl_->location.device;
}

template <class Self>
std::int64_t Data<Self>::nbytes() const {
  return detail::payload_bytes(*impl_);
}

template <class Self>
Event Data<Self>::ready() const noexcept {
  return Access::event(impl_->ready);
}

template <class Self>
void Data<Self>::wait(const StreamRef& stream) const {
  impl_->probe();
  if (!impl_->ready || !stream.named()) return;
  detail::BoundStream::after(impl_->ready, impl_->location.require_backend(), stream);
}

template <class Self>
void Data<Self>::synchronize(Patience patience) const {
  impl_->synchronize(patience);
}

template <class Self>
Receipt Data<Self>::export_to(ArrowSchema* schema, ArrowDeviceArray* array,
                              const ExportOptions& options) const {
  detail::require_output(array);
  const detail::TraceRange range{"nock: export"};
  const detail::Meter meter;
  const bool was_pending = impl_->ready && !impl_->ready->known_done();
  auto exported_schema = schema ? detail::export_schema(impl_->field) : Owned<ArrowSchema>{};
  detail::export_array(*impl_, options).move_to(array);
  if (schema) exported_schema.move_to(schema);
  Receipt receipt;
  meter.read_into(receipt);
  if (was_pending && !array->sync_event && receipt.host_waits > 0) {
    receipt.route = Route::wait_then_share;
    receipt.reason = Reason::cannot_wait;
  }
  return receipt;
}

template <class Self>
Receipt Data<Self>::export_to(ArrowSchema* schema, ArrowArray* array) const {
  detail::require_output(array);
  detail::require_cpu(device().type());
  ArrowDeviceArray exported{};
  Receipt receipt = export_to(schema, &exported);
  *array = exported.array;
  return receipt;
}

template <class Self>
void Data<Self>::export_schema(ArrowSchema* schema) const {
  detail::require_output(schema);
  detail::export_schema(impl_->field).move_to(schema);
}

template class Data<Batch>;
template class Data<Column>;

}  // namespace nock
