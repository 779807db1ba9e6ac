/// The arguments of the kernels that cast columns into one row-major matrix, a tile at a time. A
/// tile is filled along the columns, where the source is contiguous, and drained along the rows,
/// where the matrix is. A band is a group of adjacent matrix columns as wide as a tile, and a slot
/// is one column of a band.
#pragma once

#include "kernels/column_slice.hpp"
#include "kernels/launch.hpp"

namespace nock::detail {

/// Selects rows of a list's child to lay end to end: those at `starts[i]` go to `offsets[i]`.
struct Selection {
  const std::byte* offsets = nullptr;
  const std::byte* starts = nullptr;
  int64_t lists = 0;
  /// Each row of the child has this many elements.
  int64_t span = 1;
};

struct TileArgs {
  static constexpr unsigned lanes = 32;
  /// A GPU's cache writes memory in sectors of this many bytes.
  static constexpr unsigned sector_bytes = 32;
  /// A warp loads this many elements at once. A tile's row count is a multiple of it.
  static constexpr unsigned chunk = lanes * 8;
  /// A band has at most this many slots, or half as many if cells are 8 bytes wide. Either way, the
  /// tile has room for one slot of padding.
  static constexpr unsigned max_slots = 40;
  static constexpr unsigned tile_bytes = (max_slots + 2) * chunk * 4;
  /// A fault is twice its position in the matrix, plus 1 for a null or 0 for an overflow.
  static constexpr std::uint64_t no_error = UINT64_MAX;

  /// A block keeps its tile in shared memory, and after it the slices of its band.
  [[nodiscard]] Grid grid() const noexcept {
    return {bands * ceil_div(rows, tile_rows), tile_bytes + (max_slots * sizeof(ColumnSlice))};
  }
  /// Returns the row pitch in cells. It is odd, to spread a column over all shared memory banks.
  [[nodiscard]] NOCK_HOST_DEVICE unsigned pitch() const { return slots.value() | 1U; }

  const ColumnSlice* slices = nullptr;
  /// Holds the index in `slices` at which each band starts, and then the end of the last band.
  const std::uint32_t* band_starts = nullptr;
  const ParentValidity* parents = nullptr;
  /// Receives the least fault of all threads.
  std::uint64_t* first_error = nullptr;
  std::byte* out = nullptr;
  /// A selection applies only to a matrix of one column.
  Selection selection = {};
  CastTarget target = {};
  int64_t rows = 0;
  int64_t columns = 0;
  unsigned bands = 0;
  unsigned tile_rows = chunk;
  /// The last band has `last_slots` columns, and every other band has `slots`.
  Divisor slots = {};
  Divisor last_slots = {};
  /// Bands start this many columns apart. If rows start off the sectors' boundaries, bands overlap
  /// by a sector less one cell, so that each can write whole sectors of any row.
  Divisor band_step = {};
  /// This is `band_step` and the cells of one more sector.
  Divisor padded_step = {};
  bool nan_is_null = false;
};

/// Tile arguments for the usual case, whose kernel needs no calls and half the registers for its
/// indices. There must be no parent validity, decimal, selection or `nan_is_null`, and a tile must
/// span fewer than 2^31 elements of any column and of the matrix.
struct PlainTileArgs {
  TileArgs tile;
  /// If `tile.slices` is null, these take the place of its two tables. That saves staging them,
  /// which costs as much as the launch.
  // NOLINTBEGIN(*-avoid-c-arrays): std::array is not for device code
  ColumnSlice slices[TileArgs::max_slots] = {};
  std::uint32_t band_starts[TileArgs::max_slots + 1] = {};
  // NOLINTEND(*-avoid-c-arrays)

  [[nodiscard]] Grid grid() const noexcept { return tile.grid(); }
};

static_assert(block_threads<PlainTileArgs> == block_threads<TileArgs>);

}  // namespace nock::detail
