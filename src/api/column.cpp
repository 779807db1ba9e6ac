/// The members that `Column` adds to `Data`, most of which convert to or from tensors.
#include "nock/column.hpp"

#include "api/construct.hpp"
#include "compute/encode.hpp"
#include "exchange/view_or_copy.hpp"
#include "telemetry/receipt.hpp"
#include "tensor/from_tensor.hpp"
#include "tensor/numeric_view.hpp"
#include "tensor/padded.hpp"
#include "tensor/ragged.hpp"
#include "tensor/to_tensor.hpp"
#include "transfer/array_source.hpp"

namespace nock {
namespace {

/// Returns the tensor for a DLPack export of the column itself. Nobody asked for a cast, so nothing
/// may be rounded.
Tensor implied_tensor(const detail::DeviceArray& column, TensorOptions& options) {
  if (detail::below_lists(*column.field).format.starts_with("d:"))
    detail::refuse_tensor(column.field->name, "a decimal would be rounded; use to_tensor()");
  const Copy copy = options.copy == Copy::never ? Copy::never : Copy::when_needed;
  Tensor tensor = detail::Inheritance{column}.make(detail::to_tensor(column, {.copy = copy}, {}));
  if (!tensor.receipt().zero_copy) options.copy = Copy::when_needed;
  return tensor;
}

}  // namespace

Column Column::from_dlpack(DLManagedTensorVersioned* tensor, const StreamRef& producer,
                           const std::optional<Column>& mask, const Destination& destination,
                           const StreamRef& stream, const Options& options) {
  auto [data, receipt] = detail::from_tensor(detail::own_tensor(tensor), producer, options);
  Options rest = options;
  if (!receipt.zero_copy) rest.copy = Copy::when_needed;
  if (mask) {
    const Column near = mask->to(data->location.device, {},
                                 {options.copy == Copy::never ? Copy::never : Copy::when_needed});
    const Column bits = near.offer({.offsets = false});
    data = detail::with_validity(*data, bits.impl());
    for (const Column* step : {&*mask, &near, &bits})
      detail::merge_receipt(receipt, step->receipt());
  }
  detail::ArrayResult out = detail::view_or_copy({&data, 1}, destination, stream, rest);
  detail::merge_receipt(out.receipt, receipt);
  return detail::make<Column>(std::move(out));
}

std::int64_t Column::length() const noexcept { return impl().array.length; }
std::string_view Column::name() const noexcept { return impl().field->name; }
std::string_view Column::format() const noexcept { return impl().field->format; }
std::int64_t Column::null_count() const { return detail::null_count(impl().array, impl()); }

std::optional<Column> Column::dictionary() const {
  if (!impl().field->dictionary) return std::nullopt;
  return detail::make_part<Column>(impl(), impl().field->dictionary, *impl().array.dictionary);
}

Column Column::encode(const Encoder& encoder, const StreamRef& stream) const {
  return detail::Inheritance{impl(), stream}.make<Column>(
      detail::encode(impl(), detail::code_source(encoder), stream));
}

Tensor Column::to_tensor(const CastOptions& options, const StreamRef& stream) const {
  return detail::Inheritance{impl(), stream}.make(detail::to_tensor(impl(), options, stream));
}

Tensor Column::mask(const StreamRef& stream) const {
  return detail::Inheritance{impl(), stream}.make(detail::mask_of(impl(), stream));
}

Tensor Column::codes(const CastOptions& options, const StreamRef& stream) const {
  return detail::Inheritance{impl(), stream}.make(detail::codes_of(impl(), options, stream));
}

Ragged Column::ragged(const CastOptions& options, const StreamRef& stream) const {
  const detail::Inheritance heir{impl(), stream};
  auto [values, offsets] = detail::ragged_of(impl(), options, stream);
  return {heir.make(std::move(values)), heir.make(std::move(offsets))};
}

Padded Column::padded(const PadOptions& options, const StreamRef& stream) const {
  const detail::Inheritance heir{impl(), stream};
  auto [values, mask] = detail::padded_of(impl(), options, stream);
  return {heir.make(std::move(values)), heir.make(std::move(mask))};
}

const void* Column::address() const {
  return detail::Inheritance{impl()}.make({detail::view_as_tensor(impl())}).address();
}

DLManagedTensorVersioned* Column::to_dlpack(const TensorOptions& options) const {
  TensorOptions rest = options;
  const Tensor tensor = implied_tensor(impl(), rest);
  DLManagedTensorVersioned* managed = tensor.to_dlpack(rest);
  if (!tensor.receipt().zero_copy) managed->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  return managed;
}

DLManagedTensor* Column::to_legacy_dlpack(const TensorOptions& options) const {
  TensorOptions rest = options;
  const Tensor tensor = implied_tensor(impl(), rest);
  return tensor.to_legacy_dlpack(rest);
}

}  // namespace nock
