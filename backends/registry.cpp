/// Registers every kind of device that users can name. A new backend adds its rows here.
#include "cpu/cpu_backend.hpp"
#include "cuda/cuda_platform.hpp"
#include "device/platform.hpp"
#include "nock/sim.hpp"
#include "rocm/rocm_platform.hpp"
#include "sim/sim_backend.hpp"
#include "vulkan/vulkan_platform.hpp"

namespace nock::detail {

namespace {

constexpr bool has_rocm = NOCK_HAS_ROCM;

constexpr auto kinds = std::to_array<DeviceKind>({
    {"cpu", ARROW_DEVICE_CPU, -1, Space::pageable, cpu_platform},
    {"cuda", ARROW_DEVICE_CUDA, 0, Space::device, cuda_platform, true},
    {"cuda_host", ARROW_DEVICE_CUDA_HOST, 0, Space::pinned, cuda_platform},
    {"cuda_managed", ARROW_DEVICE_CUDA_MANAGED, 0, Space::managed, cuda_platform},
    {"rocm", ARROW_DEVICE_ROCM, 0, Space::device, rocm_platform, has_rocm, true},
    {"rocm_host", ARROW_DEVICE_ROCM_HOST, 0, Space::pinned, rocm_platform, false, true},
    // No Python runtime takes Vulkan memory, so "auto" does not try it.
    {"vulkan", ARROW_DEVICE_VULKAN, 0, Space::device, vulkan_platform, false, true},
    {"sim", ARROW_DEVICE_EXT_DEV, sim::first_device_id, Space::device, sim_platform},
    {"sim_host", ARROW_DEVICE_EXT_DEV, sim::first_host_id, Space::pinned, sim_platform},
});

/// The priority puts this before the static initialisers of a program that links nock's objects.
[[gnu::constructor(101)]] void register_device_kinds() noexcept { device_kinds = kinds; }

}  // namespace

}  // namespace nock::detail
