#include "tensor/device_tensor.hpp"

#include "tensor/dtype.hpp"

namespace nock::detail {

DeviceTensor dense_tensor(Buffer elements, DType dtype, std::vector<int64_t> shape,
                          const ResolvedDevice& location, EventPtr ready) {
  std::vector<int64_t> strides(shape.size());
  int64_t count = 1;
  for (std::size_t i = shape.size(); i-- > 0; count = saturating_product(count, shape[i]))
    strides[i] = count;
  Array array{.length = count, .buffers = {Buffer{}, count == 0 ? Buffer{} : std::move(elements)}};
  return {std::make_shared<const DeviceArray>(DeviceArray{
              plain_field(dtype_info(dtype).format), std::move(array), location, std::move(ready)}),
          dtype, std::move(shape), std::move(strides)};
}

}  // namespace nock::detail
