/// The arguments of the kernels that pad lists to one length, and cast their numbers. The result
/// is cut into tiles of consecutive cells, whatever its rows, so every block has the same work and
/// every store is aligned.
#pragma once

#include "kernels/column_slice.hpp"
#include "kernels/launch.hpp"
#include "kernels/row_source.hpp"

namespace nock::detail {

/// The cells of a tile that have one row's numbers. Cell `i` of those has element `origin + i`.
struct alignas(16) PaddedRow {
  int64_t origin;
  unsigned begin;
  unsigned count;
};

struct PadArgs {
  /// A block's threads fill this many cells at once.
  static constexpr unsigned chunk = 8 * block_threads<PadArgs>;
  /// A fault is `bad_row` for a row that is too long or out of bounds, and otherwise 1 more than
  /// the position of a number that does not fit.
  static constexpr std::uint64_t bad_row = 0;
  static constexpr std::uint64_t no_error = UINT64_MAX;

  /// Sets the shape. Each of a row's `new_length` elements has `new_span` numbers.
  void set_shape(int64_t new_rows, int64_t new_length, int64_t new_span) {
    rows = new_rows;
    length = new_length;
    span = new_span;
    // Narrow rows get a smaller tile, so that shared memory can hold all of its rows.
    tile = chunk * static_cast<unsigned>(smaller(larger(width(), 1), 4));
    pitch = Divisor{static_cast<unsigned>(smaller(larger(width(), 1), tile))};
  }
  [[nodiscard]] NOCK_HOST_DEVICE int64_t width() const { return length * span; }
  /// Returns the most rows that a tile can touch.
  [[nodiscard]] NOCK_HOST_DEVICE unsigned tile_rows() const { return pitch.divide(tile) + 2; }
  [[nodiscard]] Grid grid() const noexcept {
    return {ceil_div(rows * width(), tile), tile_rows() * unsigned{sizeof(PaddedRow)}};
  }

  RowForm form = RowForm::offsets;
  RowSource lists = {};
  ColumnSlice numbers = {};
  const ParentValidity* parents = nullptr;
  CastTarget target = {};
  /// Either may be null. Without `values`, only the validity of `numbers` is read.
  std::byte* values = nullptr;
  std::byte* mask = nullptr;
  /// Receives the least fault of all threads, unless it is null.
  std::uint64_t* first_error = nullptr;
  int64_t rows = 0;
  int64_t length = 0;
  int64_t span = 1;
  /// A block fills this many cells.
  unsigned tile = chunk;
  /// The cells in a row, or in a tile if that is less.
  Divisor pitch = {};
  bool pads_left = false;
  bool truncates = false;
  bool nan_is_null = false;
};

/// Arguments for the usual case, whose kernel needs no calls and half the registers for its
/// indices. There must be no parent validity, decimal or `nan_is_null`, and fewer than 2^31
/// numbers.
struct PlainPadArgs {
  PadArgs pad;

  [[nodiscard]] Grid grid() const noexcept { return pad.grid(); }
};

static_assert(block_threads<PlainPadArgs> == block_threads<PadArgs>);

}  // namespace nock::detail
