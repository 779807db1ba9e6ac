/// A consumer written by hand from the specification, which shares no code with nock.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/host_array.hpp"

namespace nock::test {

/// Each row spelled out, so that two layouts of the same values compare equal.
using Rows = std::vector<std::string>;
/// A host copy of some bytes of a buffer.
using Fetch = std::function<const std::byte*(const void* address, std::size_t bytes)>;

/// Throws if a stated null count is wrong, or a value lies outside its buffers.
Rows read_rows(const ArrowSchema& schema, const ArrowArray& array, const Fetch& fetch = {});
Rows read_rows(const HostArray& array);

}  // namespace nock::test
