#include "cpu/cpu_backend.hpp"
#include "cuda/cuda_platform.hpp"
#include "device/place.hpp"
#include "nock/sim.hpp"
#include "sim/sim_backend.hpp"

namespace nock::detail {

std::span<const DeviceKind> device_kinds() noexcept {
  static constexpr auto kinds = std::to_array<DeviceKind>({
      {"cpu", ARROW_DEVICE_CPU, -1, Space::pageable, cpu_platform},
      {"cuda", ARROW_DEVICE_CUDA, 0, Space::device, cuda_platform},
      {"cuda_host", ARROW_DEVICE_CUDA_HOST, 0, Space::pinned, cuda_platform},
      {"cuda_managed", ARROW_DEVICE_CUDA_MANAGED, 0, Space::managed, cuda_platform},
      {"sim", ARROW_DEVICE_EXT_DEV, sim::first_device_id, Space::device, sim_platform, true},
      {"sim_host", ARROW_DEVICE_EXT_DEV, sim::first_host_id, Space::pinned, sim_platform, true},
  });
  return kinds;
}

}  // namespace nock::detail
