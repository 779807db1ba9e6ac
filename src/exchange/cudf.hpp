/// What cuDF's device import needs beyond the right layouts. It checks little of this, and later
/// gives wrong answers instead.
#pragma once

#include <optional>
#include <unordered_set>

#include "array/device_array.hpp"
#include "exchange/cudf_nulls.hpp"

namespace nock::detail {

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
  std::optional<NullFlaws> flaws_;
};

}  // namespace nock::detail
