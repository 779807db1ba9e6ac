/// The Vulkan platform lists the devices, and starts a backend for each on first use.
#pragma once

#include "device/resolved_device.hpp"

namespace nock::detail {

Platform& vulkan_platform();

}  // namespace nock::detail
