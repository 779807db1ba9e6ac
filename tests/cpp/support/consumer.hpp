/// This header declares an Arrow consumer that follows the specification and shares no code with
/// nock.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/host_array.hpp"

namespace nock::test {

/// Each row is spelled out, so that two layouts of the same values compare equal.
using Rows = std::vector<std::string>;
/// This function returns a host copy of some bytes of a buffer.
using Fetch = std::function<const std::byte*(const void* address, std::size_t bytes)>;

/// Throws if a stated null count is wrong, or a value lies outside its buffers.
Rows read_rows(const ArrowSchema& schema, const ArrowArray& array, const Fetch& fetch = {});
Rows read_rows(const HostArray& array);

}  // namespace nock::test
