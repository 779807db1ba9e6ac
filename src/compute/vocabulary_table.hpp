/// The implementation of `Vocabulary`: a hash table that the host builds and each device copies.
#pragma once

#include <map>

#include "array/device_array.hpp"
#include "kernels/encode.hpp"

namespace nock::detail {

/// Returns what kind of values a field has, or no value if they cannot be encoded. For a field with
/// a dictionary, this describes its codes.
std::optional<ValueKind> value_kind(const Field& field) noexcept;
/// Returns the form of the rows of a field whose values are bytes.
RowForm row_form(const Field& field) noexcept;

class VocabularyTable {
 public:
  /// Without `ids`, a value's code is its position. `subject` names the values in an error.
  VocabularyTable(const DeviceArray& values, const DeviceArray* ids, std::string_view subject);

  [[nodiscard]] const FieldPtr& type() const noexcept { return type_; }
  [[nodiscard]] std::int32_t unknown() const noexcept { return unknown_; }
  [[nodiscard]] int64_t slots() const noexcept { return slots_; }
  /// Returns the table where the kernels for `location` can read it. The first call for a device
  /// waits for an upload.
  [[nodiscard]] Buffer on(const ResolvedDevice& location) const;

 private:
  FieldPtr type_;
  std::int32_t unknown_ = 0;
  int64_t slots_ = 0;
  /// Holds the slots, and then the long values, each of which starts a new word.
  std::vector<std::uint64_t> words_;
  mutable ForkSafeMutex mutex_;
  mutable std::map<const Backend*, Buffer> uploads_;
};

}  // namespace nock::detail
