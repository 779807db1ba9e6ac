#pragma once

namespace nock::detail {

/// Each kernel takes a table and an output, and runs one block of this size for each entry.
inline constexpr unsigned threads_per_block = 256;

}  // namespace nock::detail
