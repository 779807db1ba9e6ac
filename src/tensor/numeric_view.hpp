/// Sees a column as plain numbers, which is the first step towards a tensor.
#pragma once

#include "array/array.hpp"
#include "tensor/dtype.hpp"

namespace nock::detail {

/// The numbers of a column's rows, below any fixed-size lists. The column must outlive the view.
class NumericView {
 public:
  /// The part of one array that is in view. `first` includes its offset.
  struct Level {
    const Array* array;
    int64_t first;
    int64_t length;
    /// How many numbers each row of this level has.
    int64_t span = 1;

    [[nodiscard]] bool may_have_nulls() const noexcept {
      return length > 0 && array->null_count.get() != 0;
    }
    [[nodiscard]] bool is_whole() const noexcept { return length == array->length; }
  };

  /// Throws `Unsupported`, with advice, for a type that has no numbers. `name` is the column's.
  NumericView(const Field& field, const Array& array, std::string_view name, bool as_codes = false);

  [[nodiscard]] std::string describe() const { return Path{.name = name_}.describe(); }
  /// Throws `Unsupported`, saying why the column cannot be a tensor.
  [[noreturn]] void refuse(const std::string& why) const;

  [[nodiscard]] int64_t rows() const noexcept { return top().length; }
  [[nodiscard]] int64_t per_row() const noexcept { return top().span; }
  [[nodiscard]] const Level& leaf() const noexcept { return leaf_; }
  /// Returns the levels of fixed-size lists, outermost first.
  [[nodiscard]] std::span<const Level> lists() const noexcept { return lists_; }
  [[nodiscard]] const Field& leaf_field() const noexcept { return *leaf_field_; }

  [[nodiscard]] Encoding encoding() const noexcept { return encoding_; }
  [[nodiscard]] int width() const noexcept { return width_; }
  /// Returns the type that holds the numbers without loss, or float64 for decimals and nulls.
  [[nodiscard]] const DTypeInfo& own_type() const noexcept;
  /// Returns whether the numbers are aligned well enough for a kernel to load each one whole.
  [[nodiscard]] bool is_aligned() const noexcept;
  /// Returns whether some value of the column's type is too large for `to`, or has a fraction that
  /// `to` cannot hold.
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
