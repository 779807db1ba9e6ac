#pragma once

#include "device/place.hpp"

namespace nock::detail {

Platform& cuda_platform();

}  // namespace nock::detail
