/// Describes columns to the kernels that cast and fill their numbers.
#pragma once

#include "exec/context.hpp"
#include "kernels/column_slice.hpp"
#include "tensor/numeric_view.hpp"

namespace nock::detail {

inline const Fill* fill_of(const std::optional<Fill>& fill) noexcept {
  return fill ? &*fill : nullptr;
}

struct MatrixColumn {
  /// Returns whether the column may have NaNs that count as nulls.
  [[nodiscard]] bool has_null_nans() const noexcept {
    return nan_is_null && numbers.encoding() == Encoding::floating;
  }

  NumericView numbers;
  /// The value that replaces nulls, or null if there is none.
  const Fill* fill;
  /// The columns of one launch must agree on this.
  bool nan_is_null;
};

/// Returns the column's fill as bits of type `to`. Throws `InvalidArgument` if it does not fit.
std::uint64_t fill_bits(const MatrixColumn& column, const DTypeInfo& to);

/// The columns that one launch casts to one type, and what they ask of its kernel.
class ColumnReads {
 public:
  ColumnReads(ExecContext& context, const DTypeInfo& to) : context_(context), to_(to) {}

  /// Describes the column in `slice`, and keeps its buffers alive. It writes in place, since with a
  /// thousand columns copying each slice is measurable. `is_selected` says that the kernel may skip
  /// some of the numbers.
  void describe(const MatrixColumn& column, bool is_selected, ColumnSlice& slice);

  /// Returns the table that the slices' `first_parent` refers to.
  [[nodiscard]] const std::vector<ParentValidity>& parents() const noexcept { return parents_; }
  /// Returns whether a number may not fit, or a column without a fill may have nulls.
  [[nodiscard]] bool may_fail() const noexcept { return may_fail_; }
  [[nodiscard]] bool nan_is_null() const noexcept { return nan_is_null_; }
  /// Returns whether a plain kernel can read all of the columns.
  [[nodiscard]] bool is_plain() const noexcept {
    return !has_decimals_ && !nan_is_null_ && parents_.empty();
  }

 private:
  /// Returns the bits of the column's fill. They are cached, since most columns have the fill of
  /// the one before.
  std::uint64_t bits_for(const MatrixColumn& column);

  ExecContext& context_;
  const DTypeInfo& to_;
  bool may_fail_ = false;
  bool has_decimals_ = false;
  bool nan_is_null_ = false;
  std::uint64_t seen_types_ = 0;
  const Fill* latest_fill_ = nullptr;
  std::uint64_t latest_bits_ = 0;
  std::vector<ParentValidity> parents_;
};

}  // namespace nock::detail
