/// This header holds the one list of the devices on which the tests run. A suite names what it
/// needs, and runs on each device that has all of it:
///
///     NOCK_TEST_ON(TensorCast, late_work | kernels);
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace nock::test {

struct TestDevice {
  enum Capability : unsigned {
    /// A suite that needs nothing runs on every device, pinned and managed memory included.
    every_device = 0,
    /// The name stands for a processor's own memory, not for its pinned or managed memory.
    own_memory = 1U << 0U,
    /// Work runs after the call that queues it has returned, and a test can stall it.
    late_work = 1U << 1U,
    /// The device runs nock's kernels.
    kernels = 1U << 2U,
    /// Arrow has a device type for the device's pinned memory.
    pinned_memory = 1U << 3U,
    /// The device can allocate managed memory.
    managed_memory = 1U << 4U,
    /// The device can map pages at chosen addresses.
    virtual_memory = 1U << 5U,
    /// Another process can open the device's memory.
    ipc = 1U << 6U,
    /// The device can copy straight to another of its kind.
    peers = 1U << 7U,
    /// A stream has an id that never comes to name another stream.
    stream_ids = 1U << 8U,
    /// The device can tell at once that all of its streams are idle.
    idle_query = 1U << 9U,
    /// The name stands for managed memory.
    is_managed = 1U << 10U,
    /// A test can drive the device through "nock/sim.hpp".
    sim_controls = 1U << 11U,
    /// A test can hand the device's memory to a CUDA library.
    cuda_interop = 1U << 12U,
    /// A test can drive the device through "nock/vulkan.hpp".
    vulkan_interop = 1U << 13U,
    /// A test can capture a stream's work in a graph.
    captures = 1U << 14U,
  };

  const char* name;
  unsigned capabilities;
};

/// Returns the names of the devices that have all of these capabilities.
inline std::vector<std::string> devices_with(unsigned needed) {
  using enum TestDevice::Capability;
  constexpr unsigned gpu = own_memory | late_work | kernels | pinned_memory;
  constexpr unsigned full_gpu =
      gpu | managed_memory | virtual_memory | ipc | peers | stream_ids | idle_query | captures;
  const std::vector<TestDevice> devices{
      {"cpu", own_memory | kernels},
      {"sim", full_gpu | sim_controls},
      {"sim_host", 0},
      {"cuda", full_gpu | cuda_interop},
      {"cuda_host", 0},
      {"cuda_managed", is_managed},
      {"rocm", gpu},
      {"rocm_host", 0},
      {"vulkan", own_memory | late_work | vulkan_interop},
  };
  std::vector<std::string> names;
  for (const TestDevice& device : devices) {
    if ((device.capabilities & needed) == needed) names.emplace_back(device.name);
  }
  return names;
}

}  // namespace nock::test

/// Runs each `TEST_P` of a suite once for each such device, whose name ends the test's name.
#define NOCK_TEST_ON(Suite, needed)                                           \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn([] {                  \
                             using enum ::nock::test::TestDevice::Capability; \
                             return ::nock::test::devices_with(needed);       \
                           }()),                                              \
                           [](const auto& each) { return each.param; })
