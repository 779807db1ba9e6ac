#pragma once

#include "device/resolved_device.hpp"

namespace nock::detail {

Platform& cuda_platform();

}  // namespace nock::detail
