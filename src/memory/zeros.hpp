#pragma once

#include "device/resolved_device.hpp"

namespace nock::detail {

/// 64 zero bytes in that place, which last as long as the process. The first call for a GPU waits
/// for them.
const std::byte* zeros_in(const ResolvedDevice& location);
/// For the end of the process alone.
void free_zeros(Backend& backend);

}  // namespace nock::detail
