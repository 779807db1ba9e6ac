/// Sees a column as plain numbers, which is the first step towards a tensor.
#pragma once

#include "array/array.hpp"
#include "tensor/dtype.hpp"

namespace nock::detail {

/// Returns whether the type is a list of any kind, with a fixed size or without.
bool is_list(const Field& field) noexcept;
/// Returns the type below all levels of lists.
const Field& below_lists(const Field& field) noexcept;
/// Returns whether `Column::encode` takes the type.
bool is_encodable(const Field& field) noexcept;
/// Throws `Unsupported`, with advice, unless the column has numbers below any lists.
void require_numbers(const Field& column);
/// Throws `Unsupported`, saying why the column of that name cannot be a tensor.
[[noreturn]] void refuse_tensor(std::string_view name, const std::string& why);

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

  /// Throws `Unsupported`, with advice, for a type that has no numbers.
  NumericView(const Field& field, const Array& array, bool as_codes = false);

  [[nodiscard]] std::string describe() const { return Path{.name = name_}.describe(); }
  [[noreturn]] void refuse(const std::string& why) const { refuse_tensor(name_, why); }
  /// Both overloads throw `Unsupported`, and advise a fill. `nulls` completes "it has".
  [[noreturn]] void refuse_nulls(const std::string& nulls) const;
  [[noreturn]] void refuse_nulls(int64_t count) const;
  /// Throws `InvalidArgument`, for a value in that row that `to` cannot hold.
  [[noreturn]] void refuse_value(int64_t row, const DTypeInfo& to) const;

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
