/// The CUDA platform counts the GPUs, and starts a backend for each context on first use.
#pragma once

#include "device/resolved_device.hpp"

namespace nock::detail {

Platform& cuda_platform();

}  // namespace nock::detail
