/// What cuDF's device import needs beyond the right layouts. It checks little of this, and later
/// gives wrong answers instead.
#pragma once

#include <optional>
#include <span>
#include <unordered_set>

#include "array/device_array.hpp"

namespace nock::detail {

/// Throws `Unsupported`, with advice, if any node has a type that cuDF lacks.
void require_cudf_types(const Field& field, const Path& path);
/// Throws `Unsupported` if the chunks together have more rows than cuDF can count.
void require_cudf_length(std::span<const DeviceArray* const> chunks);
/// Makes each node nullable that `CudfRules::fix_nulls` may give nulls. Returns whether any
/// changed.
bool allow_cudf_nulls(Field& field);

/// What is wrong with the nulls of one node, in a tree that has the shape of its `Field`.
struct NullFaults {
  /// It is a struct's field, and is valid in a row where the struct is null.
  bool lacks_parents_nulls = false;
  /// It is a list, and a null row has elements.
  bool has_filled_nulls = false;
  /// It has a dictionary, and one of the values is null.
  bool has_null_values = false;
  std::vector<NullFaults> children = {};
};

/// Applies the rules to one call, in two steps. An ordinary copy mends the shape: formats, offsets
/// and alignment. Then `fix_nulls` mends the nulls, where the copy lies.
class CudfRules {
 public:
  /// `stream` is the call's, and must outlive this object.
  explicit CudfRules(const StreamRef& stream) noexcept : stream_(stream) {}

  /// Returns a receipt that is not `zero_copy` if `data` breaks a rule. The host waits for a device
  /// once if there are offsets that nock did not write, and once if lists or structs have nulls.
  Receipt examine(const DeviceArray& data, const Field& target);
  /// Returns whether a copy may share this node of the examined data, from row `first` on.
  [[nodiscard]] bool may_keep(const Array& array, int64_t first) const {
    return first == 0 && !misshapen_.contains(&array);
  }
  /// Replaces the nodes of `copy` whose nulls break a rule, and says so in the receipt.
  void fix_nulls(DeviceArray& copy, Receipt& receipt) const;

 private:
  const StreamRef& stream_;
  /// Holds the nodes whose shape is wrong, and their parents.
  std::unordered_set<const Array*> misshapen_;
  /// This has a value if `examine` found the shape right, and so went on to the nulls.
  std::optional<NullFaults> faults_;
};

}  // namespace nock::detail
