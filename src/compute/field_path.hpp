/// Finds a struct's field by a dotted path such as "user.age", and makes a column of it.
#pragma once

#include <span>
#include <string_view>

#include "array/device_array.hpp"

namespace nock::detail {

/// The validity of a run of rows: a bitmap, and the bit for the first of them.
struct ParentBits {
  Buffer bitmap;
  int64_t first = 0;
};

/// Gives the column a bitmap that also has the nulls of `parent`. There must be rows, on a device
/// that has kernels.
void add_nulls(DeviceArray& column, const ParentBits& parent, const StreamRef& stream);

/// Returns the steps from a batch or a struct, through structs alone, to the field at `path`. At
/// each level, a longer name with dots in it wins over a shorter one. Throws `InvalidArgument`
/// unless there is exactly one such field.
Steps steps_to_field(const Field& root, std::string_view path);
/// Returns whether the path names any field, or several.
bool has_field(const Field& root, std::string_view path);

/// Returns the type of what `field_at` gives. Its name is its path, and it is nullable if any
/// parent is. There must be at least one step.
FieldPtr type_at(const FieldPtr& root, std::span<const std::size_t> steps);

/// Returns the field as a column that is null where any parent is. It is a view unless a parent has
/// nulls. Then it gets a new validity bitmap, made on `stream`, and the receipt says so.
ArrayResult field_at(const DeviceArray& data, std::span<const std::size_t> steps,
                     const StreamRef& stream = {});

}  // namespace nock::detail
