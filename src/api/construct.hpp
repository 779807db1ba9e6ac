/// Makes the public handles from internal results.
#pragma once

#include <type_traits>

#include "array/device_array.hpp"
#include "cdata/import.hpp"
#include "device/access.hpp"
#include "exchange/stream_release.hpp"
#include "nock/batch.hpp"
#include "tensor/device_tensor.hpp"

namespace nock::detail {

template <class Chunk>
inline constexpr Root root_of = std::is_same_v<Chunk, Batch> ? Root::batch : Root::any;

template <class Chunk>
Chunk make(ArrayResult result) noexcept {
  return Access::make<Chunk>(std::move(result.data), std::move(result.receipt));
}

/// Returns a batch or column over other rows or columns of the memory of `whole`.
template <class Chunk>
Chunk make_part(const DeviceArray& whole, FieldPtr field, Array array) {
  whole.require_data();
  return Access::make<Chunk>(
      std::make_shared<const DeviceArray>(DeviceArray{.field = std::move(field),
                                                      .array = std::move(array),
                                                      .location = whole.location,
                                                      .ready = whole.ready,
                                                      .confined_to = whole.confined_to}));
}

/// Passes `Release::stream` on from a source to what a call makes of it. The call's work stays off
/// the promised stream unless it names it, since a check on the host would wait for all that is
/// queued there. That stream waits for the result instead.
class Inheritance {
 public:
  explicit Inheritance(const DeviceArray& source, const StreamRef& stream = {})
      : promised_(promise_after(source.confined_to, stream)) {}

  template <class Chunk>
  [[nodiscard]] Chunk make(ArrayResult result) const {
    order_after(*result.data);
    return detail::make<Chunk>(
        {confined(std::move(result.data), promised_), std::move(result.receipt)});
  }
  [[nodiscard]] Tensor make(TensorResult result) const {
    order_after(*result.tensor.flat);
    result.tensor.confined_to = promised_;
    return Access::make<Tensor, DeviceTensor>(
        std::make_shared<const DeviceTensor>(std::move(result.tensor)), std::move(result.receipt));
  }

 private:
  void order_after(const DeviceArray& made) const {
    if (promised_.named())
      BoundStream::after(made.ready, made.location.require_backend(), promised_);
  }

  StreamRef promised_;
};

template <class Pointer>
void require_output(const Pointer* out) {
  if (!out) throw InvalidArgument{"the struct to export into is null"};
}

}  // namespace nock::detail
