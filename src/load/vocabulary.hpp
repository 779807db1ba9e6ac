/// Keeps a loader's dictionary codes the same from batch to batch.
#pragma once

#include <mutex>

#include "array/device_array.hpp"
#include "array/dictionary_memo.hpp"

namespace nock::detail {

/// The values that one column's codes stand for, from batch to batch. Any thread may use it.
class Vocabulary {
 public:
  /// Caches the codes of the latest dictionary. The slices of a chunk share that dictionary, and
  /// often the next chunk does too.
  struct LatestCodes {
    std::shared_ptr<const Array> dictionary;
    std::vector<int64_t> codes;
  };

  /// Makes a vocabulary that grows by the dictionaries that it meets.
  explicit Vocabulary(FieldPtr values);
  /// Makes a fixed vocabulary of `categories` and a null, whose code stands for all other values.
  Vocabulary(const DeviceArrayPtr& categories, const Path& column);

  [[nodiscard]] const FieldPtr& type() const noexcept { return type_; }
  [[nodiscard]] bool is_fixed() const noexcept { return is_fixed_; }
  /// Throws `InvalidArgument` unless this vocabulary can encode such a column.
  void check(const Field& column) const;

  /// Returns the codes of a column on the CPU, as plain int32.
  Array encode(const Field& field, const Array& column, LatestCodes& latest);
  /// Returns the dictionary, on the CPU, with every value that has been encoded so far.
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
