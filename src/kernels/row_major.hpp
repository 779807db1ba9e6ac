/// The arguments of the kernels that interleave narrow columns into rows, and gather such rows back
/// into columns.
///
/// A row has each column's value, and then a byte of validity bits for each `band_columns` columns.
/// A block handles one tile of rows in one such band. A tile's blocks follow each other, so that
/// its rows come from memory only once.
#pragma once

#include "kernels/take.hpp"

namespace nock::detail {

struct RowMajorShape {
  static constexpr int64_t tile_rows = 4096;
  static constexpr int64_t band_columns = 8;

  [[nodiscard]] NOCK_HOST_DEVICE int64_t bands() const {
    return (columns + band_columns - 1) / band_columns;
  }

  int64_t columns = 0;
  int64_t row_bytes = 0;
  /// The position in a row of its first byte of validity bits.
  int64_t validity_at = 0;
};

/// Where a column's value lies in a row. It has 1, 2, 4 or 8 bytes, and is aligned to them.
struct RowSlot {
  std::int32_t at = 0;
  std::int32_t width = 0;
};

struct ToRowMajorArgs {
  [[nodiscard]] Grid grid() const noexcept {
    return {ceil_div(rows, RowMajorShape::tile_rows) * shape.bands()};
  }

  RowMajorShape shape;
  /// Each of these two has an entry for each column.
  const RowSlot* slots = nullptr;
  const RowSource* sources = nullptr;
  int64_t rows = 0;
  std::byte* out = nullptr;
};

struct ColumnTarget {
  std::byte* values = nullptr;
  std::byte* validity = nullptr;
};

struct FromRowMajorArgs {
  [[nodiscard]] Grid grid() const noexcept {
    return {tile_count * shape.bands(), RowMajorShape::tile_rows};
  }

  RowMajorShape shape;
  const RowSlot* slots = nullptr;
  /// Holds the address of each chunk's first row.
  const std::byte* const* chunks = nullptr;
  Tags tags = {};
  /// A task is one batch.
  const TakenRows* tasks = nullptr;
  const TaskTile* tiles = nullptr;
  int64_t tile_count = 0;
  /// Has an entry for each column of each batch.
  const ColumnTarget* targets = nullptr;
  /// Receives the number of valid rows in each column of each tile.
  int64_t* results = nullptr;
};

}  // namespace nock::detail
