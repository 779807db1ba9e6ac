#include <algorithm>

#include "api/chunk.hpp"
#include "base/counters.hpp"
#include "base/text.hpp"
#include "exchange/deliver.hpp"
#include "exchange/export.hpp"
#include "transfer/stored_source.hpp"

namespace nock {

using detail::Access;
using detail::Owned;

template <class Self>
Self Data<Self>::import(ArrowSchema* schema, ArrowDeviceArray* array) {
  Owned owned_array{array};
  constexpr auto root = detail::root_of<Self>;
  auto field = detail::import_schema(*Owned{schema}.get(), root);
  const detail::Meter meter;
  detail::Delivery out{detail::import_array(std::move(field), std::move(owned_array), root)};
  meter.add_to(out.receipt);
  return detail::make<Self>(std::move(out));
}

template <class Self>
Self Data<Self>::import(ArrowSchema* schema, ArrowArray* array) {
  return import(schema, detail::on_cpu(array).get());
}

template <class Self>
Self Data<Self>::join(std::span<const Self> chunks, const Destination& destination,
                      const StreamRef& stream, const Options& options) {
  std::vector<detail::StoredPtr> stored(chunks.size());
  std::ranges::transform(chunks, stored.begin(), Access::stored<Self>);
  return detail::make<Self>(detail::deliver(stored, destination, stream, options));
}

template <class Self>
Self Data<Self>::to(const Destination& destination, const StreamRef& stream,
                    const Options& options) const {
  return detail::make<Self>(detail::deliver({&stored_, 1}, destination, stream, options));
}

template <class Self>
Self Data<Self>::slice(std::int64_t offset, std::int64_t length) const {
  if (offset < 0 || length < 0) {
    throw InvalidArgument{detail::text("a slice's offset and length cannot be negative, but are ",
                                       offset, " and ", length)};
  }
  const detail::Array& array = stored_->array;
  offset = std::min(offset, array.length);
  length = std::min(length, array.length - offset);
  const auto cut = std::is_same_v<Self, Batch> ? detail::slice_columns : detail::slice;
  return detail::make_part<Self>(*stored_, stored_->field,
                                 cut(*stored_->field, array, offset, length));
}

template <class Self>
Device Data<Self>::device() const noexcept {
  return stored_->place.device;
}

template <class Self>
std::int64_t Data<Self>::nbytes() const {
  return detail::payload_bytes(*stored_);
}

template <class Self>
Event Data<Self>::ready() const noexcept {
  return Access::event(stored_->ready);
}

template <class Self>
void Data<Self>::wait(const StreamRef& stream) const {
  stored_->probe();
  if (!stored_->ready || !stream.named()) return;
  detail::Queue::after(stored_->ready, stored_->place.require_backend(), stream);
}

template <class Self>
void Data<Self>::synchronize(Patience patience) const {
  stored_->synchronize(patience);
}

template <class Self>
Receipt Data<Self>::export_to(ArrowSchema* schema, ArrowDeviceArray* array,
                              const ExportOptions& options) const {
  detail::require_output(array);
  const detail::Meter meter;
  auto exported_schema = schema ? detail::export_schema(stored_->field) : Owned<ArrowSchema>{};
  detail::export_array(*stored_, options).move_to(array);
  if (schema) exported_schema.move_to(schema);
  Receipt receipt;
  meter.add_to(receipt);
  return receipt;
}

template <class Self>
Receipt Data<Self>::export_to(ArrowSchema* schema, ArrowArray* array) const {
  detail::require_output(array);
  detail::require_cpu(device().type());
  ArrowDeviceArray exported;
  Receipt receipt = export_to(schema, &exported);
  *array = exported.array;
  return receipt;
}

template <class Self>
void Data<Self>::export_schema(ArrowSchema* schema) const {
  detail::require_output(schema);
  detail::export_schema(stored_->field).move_to(schema);
}

template class Data<Batch>;
template class Data<Column>;

}  // namespace nock
