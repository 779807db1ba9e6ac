/// Counts the set bits of an Arrow bitmap on the host.
#pragma once

#include "types/element.hpp"

namespace nock::detail {

/// Reads only the bytes that hold bits `first` to `first + count`.
int64_t count_set_bits(const std::byte* bitmap, int64_t first, int64_t count) noexcept;

}  // namespace nock::detail
