#pragma once

#include "array/array.hpp"
#include "tensor/dtype.hpp"

namespace nock::detail {

/// The numbers of a column's rows, below any fixed-size lists. It refers to the column.
class NumericView {
 public:
  /// The part of one array that is in view. `first` includes its offset.
  struct Level {
    const Array* array;
    int64_t first;
    int64_t length;
    /// The numbers in each of its rows.
    int64_t span = 1;

    [[nodiscard]] bool may_have_nulls() const noexcept {
      return length > 0 && array->null_count.get() != 0;
    }
    [[nodiscard]] bool is_whole() const noexcept { return length == array->length; }
  };

  /// Throws `Unsupported`, with advice, for any other type. `name` is the column's.
  NumericView(const Field& field, const Array& array, std::string_view name, bool as_codes = false);

  [[nodiscard]] std::string describe() const { return Path{.name = name_}.describe(); }
  /// Throws `Unsupported`.
  [[noreturn]] void refuse(const std::string& why) const;

  [[nodiscard]] int64_t rows() const noexcept { return top().length; }
  [[nodiscard]] int64_t per_row() const noexcept { return top().span; }
  [[nodiscard]] const Level& leaf() const noexcept { return leaf_; }
  /// Outermost first.
  [[nodiscard]] std::span<const Level> lists() const noexcept { return lists_; }
  [[nodiscard]] const Field& leaf_field() const noexcept { return *leaf_field_; }

  [[nodiscard]] Encoding encoding() const noexcept { return encoding_; }
  [[nodiscard]] int width() const noexcept { return width_; }
  /// The type that shows them without loss, or for decimals and nulls float64.
  [[nodiscard]] const DTypeInfo& own_type() const noexcept;
  /// Whether a kernel may load them whole.
  [[nodiscard]] bool is_aligned() const noexcept;
  /// Whether some value of their type is too large for `to`, or has a fraction that it lacks.
  [[nodiscard]] bool may_not_fit(const DTypeInfo& to) const noexcept;

 private:
  [[nodiscard]] const Level& top() const noexcept {
    return lists_.empty() ? leaf_ : lists_.front();
  }

  std::string_view name_;
  const Field* leaf_field_;
  std::vector<Level> lists_;
  Level leaf_;
  Encoding encoding_ = Encoding::none;
  int width_ = 1;
};

}  // namespace nock::detail
