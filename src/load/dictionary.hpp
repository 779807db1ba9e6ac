/// Keeps a loader's dictionary codes the same from batch to batch.
#pragma once

#include <mutex>

#include "array/device_array.hpp"
#include "array/dictionary_memo.hpp"

namespace nock::detail {

/// The values that one column's codes stand for. It only grows, a part at a time, so a device needs
/// only the parts that it lacks. Any thread may use it.
class LoaderDictionary {
 public:
  /// Makes a dictionary without values.
  explicit LoaderDictionary(FieldPtr type);
  /// Makes a dictionary of `categories` and a null, whose code stands for all other values.
  explicit LoaderDictionary(const DeviceArray& categories);

  [[nodiscard]] const FieldPtr& type() const noexcept { return type_; }

  /// Adds the new values of a chunk's dictionary, which is on the CPU, and returns the code of each
  /// of its values. `codes` is the node that has the dictionary.
  std::vector<std::int32_t> add(const Field& codes, const DeviceArrayPtr& values, const Path& path);

  [[nodiscard]] std::size_t part_count() const;
  /// Returns the parts from `begin` up to `end`, on the CPU.
  [[nodiscard]] std::vector<DeviceArrayPtr> parts(std::size_t begin, std::size_t end) const;

 private:
  FieldPtr type_;
  mutable std::mutex mutex_;
  DictionaryMemo memo_;
  std::vector<DeviceArrayPtr> parts_;
};

}  // namespace nock::detail
