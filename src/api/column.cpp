#include "api/chunk.hpp"
#include "exchange/deliver.hpp"
#include "tensor/dlpack.hpp"
#include "transfer/stored_source.hpp"

namespace nock {
namespace {

template <class Managed>
Managed* to_tensor(const detail::StoredPtr& column, const TensorOptions& options) {
  detail::require_plain_numbers(*column);
  const StreamRef stream = options.consumer.value_or(StreamRef{});
  // Naming the device also brings memory out of a context that consumers cannot use.
  const auto [stored, receipt] = detail::deliver(
      {&column, 1}, options.device.value_or(column->place.device), stream, {options.copy});
  if (options.consumer && !stream.named()) stored->synchronize();
  return detail::export_tensor<Managed>(
      *stored, receipt.zero_copy ? DLPACK_FLAG_BITMASK_READ_ONLY : DLPACK_FLAG_BITMASK_IS_COPIED);
}

}  // namespace

std::int64_t Column::length() const noexcept { return stored().array.length; }
std::string_view Column::name() const noexcept { return stored().field->name; }
std::string_view Column::format() const noexcept { return stored().field->format; }
std::int64_t Column::null_count() const { return detail::null_count(stored().array, stored()); }

const void* Column::address() const {
  detail::require_plain_numbers(stored());
  stored().synchronize();
  if (const auto& owner = stored().array.buffers[1].owner) owner->escape();
  return detail::first_value(stored());
}

DLManagedTensorVersioned* Column::to_dlpack(const TensorOptions& options) const {
  return to_tensor<DLManagedTensorVersioned>(detail::Access::stored(*this), options);
}

DLManagedTensor* Column::to_legacy_dlpack(const TensorOptions& options) const {
  return to_tensor<DLManagedTensor>(detail::Access::stored(*this), options);
}

}  // namespace nock
