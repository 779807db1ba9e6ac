/// Tensors on a device without kernels: the data goes down, the host works, and the result goes up.
#pragma once

#include <functional>

#include "tensor/device_tensor.hpp"

namespace nock::detail {

inline bool needs_host(const ResolvedDevice& location) noexcept {
  return location.backend && !location.can_compute();
}

/// `make` gets a copy of `data` on the CPU.
std::vector<TensorResult> by_way_of_host(
    const DeviceArray& data, const StreamRef& stream, Copy copy,
    const std::function<std::vector<TensorResult>(const DeviceArray&)>& make);

}  // namespace nock::detail
