#pragma once

#include "device/resolved_device.hpp"

namespace nock::detail {

Platform& vulkan_platform();

}  // namespace nock::detail
