/// Assigns codes to distinct values, for joining dictionaries.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "array/array.hpp"

namespace nock::detail {

/// Gives each value the next code when it first meets it. Values are equal if their bits are. Every
/// array that it reads is on the host, and all are of one type.
class DictionaryMemo {
 public:
  /// The result of one call to `add`.
  struct Added {
    /// Holds the code of each row.
    std::vector<int64_t> codes;
    /// Lists the rows that got new codes, in the order of those codes.
    std::vector<int64_t> new_rows;
    /// True if the rows keep their order among the codes. New values get the last codes, which is
    /// known to be right only if they come directly after the last old value.
    bool keeps_order = true;
  };

  /// Returns how many codes have been given out.
  [[nodiscard]] int64_t size() const noexcept { return size_; }

  /// Adds the values of a dictionary. With `every_row_is_new`, a repeated value gets a code of its
  /// own too, so that a first dictionary keeps its codes.
  Added add(const Field& field, const Array& values, const Path& path,
            bool every_row_is_new = false);
  /// Forgets the codes from `size` on, to undo an `add` after an error.
  void truncate(int64_t size) noexcept;

 private:
  std::unordered_map<std::string, int64_t> code_of_;
  int64_t size_ = 0;
};

}  // namespace nock::detail
