/// The arguments of the kernels that cast columns into one row-major matrix, a tile at a time. A
/// tile is filled along the columns, where the source is contiguous, and drained along the rows,
/// where the matrix is.
#pragma once

#include "kernels/launch.hpp"
#include "types/element.hpp"
#include "types/encoding.hpp"

namespace nock::detail {

/// Divides by a multiplication, where the product of both numbers is below 2^31.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(unsigned value) : value_(value), reciprocal_((0x80000000U / value) + 1) {}

  [[nodiscard]] NOCK_HOST_DEVICE unsigned value() const { return value_; }
  [[nodiscard]] NOCK_HOST_DEVICE unsigned into(unsigned dividend) const {
    return static_cast<unsigned>((std::uint64_t{2 * dividend} * reciprocal_) >> 32U);
  }

 private:
  unsigned value_ = 1;
  unsigned reciprocal_ = 0x80000001U;
};

/// The validity of a list around the elements: element `i` is under bit `(i + origin) / span`.
struct ParentValidity {
  const std::byte* bits;
  int64_t origin;
  int64_t span;
};

/// The part of one column that lies in one band of the matrix's columns.
struct ColumnSlice {
  /// Aligned to their width, unless they are decimals.
  const std::byte* values = nullptr;
  const std::byte* validity = nullptr;
  /// Row `r` takes `count` elements from `first + r * span` on.
  int64_t first = 0;
  int64_t span = 1;
  /// The target's bits for a null.
  std::uint64_t fill = 0;
  /// A decimal is divided by this, or multiplied by its magnitude if it is negative.
  double scale = 1;
  Divisor count = {};
  std::uint32_t first_parent : 24 = 0;
  std::uint32_t parents : 8 = 0;
  /// Where it starts in its band.
  std::uint8_t slot = 0;
  Encoding encoding = Encoding::none;
  std::uint8_t width = 0;
  bool has_fill = false;
};

/// Rows of a list's child that are to follow each other: `starts[i]` goes to `offsets[i]`.
struct Selection {
  const std::byte* offsets = nullptr;
  const std::byte* starts = nullptr;
  int64_t lists = 0;
  /// Elements in each of those rows.
  int64_t span = 1;
};

struct TileArgs {
  static constexpr unsigned lanes = 32;
  /// What a warp loads at once. A tile's rows are a multiple of it.
  static constexpr unsigned chunk = lanes * 8;
  /// Half as many if they are of 8 bytes. Either way there is room for one of padding.
  static constexpr unsigned most_slots = 40;
  static constexpr unsigned tile_bytes = (most_slots + 2) * chunk * 4;
  /// A fault is twice the position in the matrix, plus one for a null rather than an overflow.
  static constexpr std::uint64_t no_fault = UINT64_MAX;

  /// A block keeps its tile in shared memory, and after it the slices of its band.
  [[nodiscard]] Grid grid() const noexcept {
    return {bands * ceil_div(rows, tile_rows), tile_bytes + (most_slots * sizeof(ColumnSlice))};
  }
  /// Odd, so that a column of the tile spreads over all banks of shared memory.
  [[nodiscard]] NOCK_HOST_DEVICE unsigned pitch() const { return slots.value() | 1U; }

  const ColumnSlice* slices = nullptr;
  /// Where each band's strands start, and the last one's end.
  const std::uint32_t* band_starts = nullptr;
  const ParentValidity* parents = nullptr;
  /// Keeps the least fault.
  std::uint64_t* first_error = nullptr;
  std::byte* out = nullptr;
  /// For a matrix of one column.
  Selection selection = {};
  CastTarget target = {};
  int64_t rows = 0;
  int64_t columns = 0;
  unsigned bands = 0;
  unsigned tile_rows = chunk;
  /// The columns of each band, and of the last.
  Divisor slots = {};
  Divisor last_slots = {};
};

/// The same for the usual case, whose kernel needs no calls and half the registers for its indices.
/// There is no parent, decimal or selection, and a tile spans less than 2^31 elements of any column
/// and of the matrix.
struct PlainTileArgs {
  TileArgs tile;

  [[nodiscard]] Grid grid() const noexcept { return tile.grid(); }
};

static_assert(block_threads<PlainTileArgs> == block_threads<TileArgs>);

}  // namespace nock::detail
