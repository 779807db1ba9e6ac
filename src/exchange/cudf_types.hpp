/// The types and lengths that cuDF can take.
#pragma once

#include <span>

#include "array/device_array.hpp"

namespace nock::detail {

/// cuDF counts in 32 bits, and a column with offsets has one more of those than it has rows.
inline constexpr int64_t most_cudf_rows = INT32_MAX - 1;

/// Throws `Unsupported`, since `field` has more of `what` than cuDF can count.
[[noreturn]] void refuse_cudf_length(const Field& field, const char* what);
/// Throws `Unsupported`, with advice, if any node has a type that cuDF lacks.
void require_cudf_types(const Field& field, const Path& path);
/// Throws `Unsupported` if the chunks together have more rows than cuDF can count.
void require_cudf_length(std::span<const DeviceArray* const> chunks);

}  // namespace nock::detail
