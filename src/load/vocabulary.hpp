#pragma once

#include <mutex>

#include "array/device_array.hpp"
#include "array/dictionary_memo.hpp"

namespace nock::detail {

/// The values that one column's codes stand for, from batch to batch. Any thread may use it.
class Vocabulary {
 public:
  /// The codes of the latest dictionary, which the slices of a chunk share, and often the next too.
  struct LatestCodes {
    std::shared_ptr<const Array> dictionary;
    std::vector<int64_t> codes;
  };

  /// It grows by the dictionaries that it meets.
  explicit Vocabulary(FieldPtr values);
  /// It is these values and a null, whose code is for all others.
  Vocabulary(const DeviceArrayPtr& categories, const Path& column);

  [[nodiscard]] const FieldPtr& type() const noexcept { return type_; }
  [[nodiscard]] bool is_fixed() const noexcept { return is_fixed_; }
  /// Throws unless it can encode such a column.
  void check(const Field& column) const;

  /// The rows of a column on the CPU, as plain int32.
  Array encode(const Field& field, const Array& column, LatestCodes& latest);
  /// On the CPU, with every value that has been encoded so far.
  DeviceArrayPtr values();

 private:
  std::vector<int64_t> codes_for(const Field& field, const Array& dictionary, const Path& path);
  std::vector<int64_t> grow(const Field& field, const Array& dictionary, const Path& path);
  [[nodiscard]] int64_t fixed_code(const Field& field, const Array& array, int64_t row,
                                   const Path& path, std::string& key) const;

  FieldPtr type_;
  bool is_fixed_ = false;
  std::mutex mutex_;
  DictionaryMemo memo_;
  DeviceArrayPtr values_;
};

}  // namespace nock::detail
