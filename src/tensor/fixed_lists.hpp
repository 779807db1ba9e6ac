/// Turns lists that all have one length into fixed-size lists, which are a tensor's axes.
#pragma once

#include "array/device_array.hpp"
#include "nock/options.hpp"
#include "nock/stream.hpp"

namespace nock::detail {

/// Returns whether the type has a level of lists whose size is not fixed.
bool has_variable_lists(const Field& field) noexcept;

/// Returns the column with a fixed size at every level of lists. Throws `Unsupported` if the lists
/// of a level differ in length, and `InvalidArray` if they contradict an extension type's shape.
///
/// The column must have numbers below its lists, and its device must have kernels. The host waits
/// for the lengths of each level. Lists that lie end to end stay in place, and others are copied.
/// A level's rows before its offset need not exist, so its child's offset may be negative.
ArrayResult with_fixed_lists(const DeviceArray& column, const StreamRef& stream,
                             Copy copy = Copy::when_needed);

/// Returns a column of lists whose inner lists, if they must be measured, all belong to its valid
/// rows. That takes a copy unless nock laid the column out. With `Copy::never` it is left as it is.
ArrayResult without_stray_lists(const DeviceArray& column, const StreamRef& stream,
                                Copy copy = Copy::when_needed);

/// Returns all of the elements that a column of lists may refer to, under the column's name. They
/// are aligned, and any lists among them are as `with_fixed_lists` makes them.
ArrayResult list_elements(const DeviceArray& column, const StreamRef& stream,
                          Copy copy = Copy::when_needed);

}  // namespace nock::detail
