/// An importer's side of a share.
#pragma once

#include <span>

#include "array/device_array.hpp"

namespace nock::detail {

ArrayResult open_descriptor(std::span<const std::byte> bytes, Patience patience);

}  // namespace nock::detail
