#pragma once

#include "device/resolved_device.hpp"

namespace nock::detail {

Platform& rocm_platform();

}  // namespace nock::detail
