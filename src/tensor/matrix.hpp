/// Casts and fills columns side by side into a matrix, in one launch.
#pragma once

#include "exec/context.hpp"
#include "kernels/tile.hpp"
#include "tensor/column_reads.hpp"

namespace nock::detail {

/// Returns a row-major matrix. The columns must be aligned, and have `rows` rows each. The host
/// waits only if a value may not fit, or a column without a fill may have nulls; either is then an
/// error that names the row.
Buffer make_matrix(ExecContext& context, std::span<const MatrixColumn> columns, int64_t rows,
                   const DTypeInfo& to);

/// Works like `make_matrix`, on `rows` rows that `selection` picks from one column.
Buffer make_selection(ExecContext& context, const MatrixColumn& column, const Selection& selection,
                      int64_t rows, const DTypeInfo& to);

}  // namespace nock::detail
