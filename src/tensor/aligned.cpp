#include "tensor/aligned.hpp"

#include <algorithm>

#include "transfer/transfer.hpp"

namespace nock::detail {
namespace {

bool is_aligned(const Field& field, const Array& array) noexcept {
  if (field.layout.kind == Kind::fixed) {
    return reinterpret_cast<std::uintptr_t>(array.buffers[1].data) %
               std::clamp(field.layout.width, 1, 8) ==
           0;
  }
  return std::ranges::equal(field.children, array.children, is_aligned);
}

}  // namespace

DeviceArray aligned_for_kernels(const DeviceArray& data, const StreamRef& stream) {
  if (is_aligned(*data.field, data.array)) return data;
  CopyRequest request{is_host(data.location.space) ? StreamRef{} : stream};
  request.plan.may_alias = [](const Field& from, const Field& /*to*/, const Array& array,
                              int64_t /*first*/) { return is_aligned(from, array); };
  return *copy_to(data.location, data, request);
}

}  // namespace nock::detail
