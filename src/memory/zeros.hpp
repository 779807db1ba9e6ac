#pragma once

#include "device/place.hpp"

namespace nock::detail {

/// 64 zero bytes in that place, which are never freed. The first call for a GPU waits for them.
const std::byte* zeros_in(const Place& place);

}  // namespace nock::detail
