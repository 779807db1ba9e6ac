/// Casts and fills columns side by side into a matrix, in one launch.
#pragma once

#include "exec/context.hpp"
#include "kernels/tile.hpp"
#include "tensor/numeric_view.hpp"

namespace nock::detail {

inline const Fill* fill_of(const std::optional<Fill>& fill) noexcept {
  return fill ? &*fill : nullptr;
}

struct MatrixColumn {
  MatrixColumn(const Field& field, const Array& array, bool as_codes, const Fill* fill)
      : numbers(field, array, field.name, as_codes), fill(fill) {}

  NumericView numbers;
  /// The value that replaces nulls, or null if there is none.
  const Fill* fill;
};

/// Returns the column's fill as bits of type `to`. Throws `InvalidArgument` if it does not fit.
std::uint64_t fill_bits(const MatrixColumn& column, const DTypeInfo& to);

/// Returns a row-major matrix. The columns must be aligned, and have `rows` rows each. The host
/// waits only if a value may not fit, or a column without a fill may have nulls; either is then an
/// error that names the row.
Buffer make_matrix(ExecContext& context, std::span<const MatrixColumn> columns, int64_t rows,
                   const DTypeInfo& to);

/// Works like `make_matrix`, on `rows` rows that `selection` picks from one column.
Buffer make_selection(ExecContext& context, const MatrixColumn& column, const Selection& selection,
                      int64_t rows, const DTypeInfo& to);

[[noreturn]] void refuse_nulls(const NumericView& numbers, int64_t count);

}  // namespace nock::detail
