/// Makes the public handles from internal results.
#pragma once

#include <type_traits>

#include "array/device_array.hpp"
#include "cdata/import.hpp"
#include "device/access.hpp"
#include "nock/batch.hpp"
#include "tensor/device_tensor.hpp"

namespace nock::detail {

template <class Chunk>
inline constexpr Root root_of = std::is_same_v<Chunk, Batch> ? Root::batch : Root::any;

template <class Chunk>
Chunk make(ArrayResult result) noexcept {
  return Access::make<Chunk>(std::move(result.data), std::move(result.receipt));
}

inline Tensor make(TensorResult made) {
  return Access::make<Tensor, DeviceTensor>(
      std::make_shared<const DeviceTensor>(std::move(made.tensor)), std::move(made.receipt));
}

/// Returns a batch or column over other rows or columns of the memory of `whole`.
template <class Chunk>
Chunk make_part(const DeviceArray& whole, FieldPtr field, Array array) {
  whole.require_data();
  return Access::make<Chunk>(std::make_shared<const DeviceArray>(
      DeviceArray{std::move(field), std::move(array), whole.location, whole.ready}));
}

template <class Pointer>
void require_output(const Pointer* out) {
  if (!out) throw InvalidArgument{"the struct to export into is null"};
}

}  // namespace nock::detail
