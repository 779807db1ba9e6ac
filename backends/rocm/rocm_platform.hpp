/// The ROCm platform counts the AMD GPUs, and starts a backend for each on first use.
#pragma once

#include "device/resolved_device.hpp"

namespace nock::detail {

Platform& rocm_platform();

}  // namespace nock::detail
