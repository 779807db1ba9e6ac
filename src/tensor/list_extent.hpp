/// Measures one level of lists, where they lie.
#pragma once

#include "exec/context.hpp"
#include "kernels/list_extent.hpp"

namespace nock::detail {

/// Returns the arguments that describe a column of lists, with any length wanted. It keeps the
/// column's buffers alive in `context`.
ListExtentArgs describe_lists(ExecContext& context, const DeviceArray& column);

/// Launches the kernel, and blocks the host for its result. Throws `InvalidArray` if a row that
/// counts lies outside its buffers.
ListExtent measure_lists(ExecContext& context, ListExtentArgs args, const Path& path);

}  // namespace nock::detail
