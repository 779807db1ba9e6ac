/// The CPU backend allocates pageable memory and runs kernels on host threads.
#pragma once

#include "device/resolved_device.hpp"

namespace nock::detail {

Platform& cpu_platform();

int64_t host_memory_bytes() noexcept;

}  // namespace nock::detail
