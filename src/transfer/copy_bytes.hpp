/// Copies one run of bytes between memory that the caller owns and keeps alive.
#pragma once

#include "transfer/route.hpp"

namespace nock::detail {

/// Runs a route from `CopyRoute::for_bytes`, in the order of `stream`. If that is not named, the
/// copy uses the default stream and has ended on return.
void copy_bytes(std::byte* to, const std::byte* from, int64_t bytes, const CopyRoute& route,
                const StreamRef& stream);

}  // namespace nock::detail
