/// Finds and mends the nulls that Arrow allows and cuDF misreads.
#pragma once

#include <vector>

#include "array/device_array.hpp"
#include "exchange/copy_notes.hpp"

namespace nock::detail {

/// What is wrong with the nulls of one node, in a tree that has the shape of its `Field`.
struct NullFlaws {
  /// It is a struct's field, and is valid in a row where the struct is null.
  bool lacks_parents_nulls = false;
  /// It is a list, and a null row has elements.
  bool has_filled_nulls = false;
  /// It has a dictionary, and one of the values is null.
  bool has_null_values = false;
  std::vector<NullFlaws> children = {};
};

/// Makes each node nullable that `mend_nulls` may give nulls. Returns whether any changed.
bool allow_cudf_nulls(Field& field);
/// The data's shape must be right for cuDF. The host waits once if lists or structs have nulls.
NullFlaws find_null_flaws(const DeviceArray& data, const StreamRef& stream);
void note_null_flaws(const NullFlaws& flaws, const Field& field, const Path& path,
                     CopyNotes& notes);
/// Mends `node` and everything below it. `parent` is its struct if that has nulls which it may
/// lack. Each step follows `node.ready` and replaces it, so that one event covers them all.
void mend_nulls(DeviceArray& node, const NullFlaws& flaws, const Array* parent,
                const StreamRef& stream);

}  // namespace nock::detail
