/// Implements `Tensor`, and its export through DLPack.
#include "nock/tensor.hpp"

#include "api/construct.hpp"
#include "exchange/view_or_copy.hpp"
#include "tensor/dlpack.hpp"

namespace nock {
namespace {

template <class Managed>
Managed* exported(detail::DeviceTensor tensor, bool is_shared, const TensorOptions& options) {
  const StreamRef stream = options.consumer.value_or(StreamRef{});
  // Naming the device also brings memory out of a context that consumers cannot use.
  detail::TargetSpec spec = detail::TargetSpec::of(
      options.device.value_or(tensor.flat->location.device), tensor.flat->location);
  spec.set_alignment(options.alignment);
  const auto [data, receipt] =
      detail::view_or_copy({&tensor.flat, 1}, {spec, tensor.flat->field, stream, {options.copy}});
  if (options.consumer && !stream.named()) data->synchronize();
  if (data->location != tensor.flat->location) tensor.confined_to = {};
  // JAX asks for the older capsule, and names a stream that it does not compute on.
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>)
    tensor.confined_to = detail::promise_after(tensor.confined_to, stream);
  tensor.flat = data;
  return detail::export_tensor<Managed>(std::move(tensor),
                                        !receipt.zero_copy ? DLPACK_FLAG_BITMASK_IS_COPIED
                                        : is_shared        ? DLPACK_FLAG_BITMASK_READ_ONLY
                                                           : 0);
}

}  // namespace

std::span<const std::int64_t> Tensor::shape() const noexcept { return impl_->shape; }
std::span<const std::int64_t> Tensor::strides() const noexcept { return impl_->strides; }
DType Tensor::dtype() const noexcept { return impl_->dtype; }
Device Tensor::device() const noexcept { return impl_->flat->location.device; }
Event Tensor::ready() const noexcept { return detail::Access::event(impl_->flat->ready); }

DLManagedTensorVersioned* Tensor::to_dlpack(const TensorOptions& options) const {
  return exported<DLManagedTensorVersioned>(*impl_, receipt_.zero_copy, options);
}

DLManagedTensor* Tensor::to_legacy_dlpack(const TensorOptions& options) const {
  return exported<DLManagedTensor>(*impl_, receipt_.zero_copy, options);
}

const void* Tensor::address() const {
  impl_->flat->synchronize();
  if (const auto& owner = impl_->buffer().owner) owner->mark_escaped(impl_->confined_to);
  return impl_->buffer().data;
}

}  // namespace nock
