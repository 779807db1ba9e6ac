/// Columns into one row-major matrix, a tile at a time. A tile is filled along the columns, where
/// the source is contiguous, and drained along the rows, where the matrix is. Like pieces, this one
/// definition runs on worker threads, in kernels and in the simulator.
#pragma once

#include "kernels/cast.hpp"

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
  static constexpr unsigned threads = 256;
  static constexpr unsigned lanes = 32;
  /// What a warp loads at once. A tile's rows are a multiple of it.
  static constexpr unsigned chunk = lanes * ThreadItems<int>::size;
  /// Half as many if they are of 8 bytes. Either way there is room for one of padding.
  static constexpr unsigned most_slots = 40;
  static constexpr unsigned tile_bytes = (most_slots + 2) * chunk * 4;
  /// A fault is twice the position in the matrix, plus one for a null rather than an overflow.
  static constexpr std::uint64_t no_fault = UINT64_MAX;

  [[nodiscard]] int64_t blocks() const { return bands * ((rows + tile_rows - 1) / tile_rows); }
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
  /// No gate, decimal or selection, and a tile spans less than 2^31 elements of any column or of
  /// the matrix.
  bool is_plain = true;
};

/// One block's part of a tiling. Neighbouring blocks share rows, so their writes meet in the cache.
/// The plain form needs no calls and half the registers for its indices.
template <bool IsPlain>
class Tile {
 public:
  NOCK_HOST_DEVICE Tile(const TileArgs& args, unsigned block, std::byte* cells)
      : args_(args),
        cells_(cells),
        band_(block % args.bands),
        first_row_(int64_t{block / args.bands} * args.tile_rows),
        rows_(static_cast<unsigned>(smaller(args.tile_rows, args.rows - first_row_))),
        slots_(band_ + 1 == args.bands ? args.last_slots : args.slots) {}

  [[nodiscard]] NOCK_HOST_DEVICE unsigned first_slice() const { return args_.band_starts[band_]; }
  [[nodiscard]] NOCK_HOST_DEVICE unsigned slice_count() const {
    return args_.band_starts[band_ + 1] - first_slice();
  }

  /// One thread's share of filling the cells. Returns its least fault.
  NOCK_HOST_DEVICE std::uint64_t fill(const ColumnSlice* slices, unsigned count,
                                      unsigned thread) const {
    const unsigned chunks_per_slot = args_.tile_rows / TileArgs::chunk;
    std::uint64_t fault = TileArgs::no_fault;
    unsigned index = 0;
    for (unsigned item = thread / TileArgs::lanes; item < slots_.value() * chunks_per_slot;
         item += TileArgs::threads / TileArgs::lanes) {
      const unsigned slot = chunks_per_slot == 1 ? item : item / chunks_per_slot;
      if (count == slots_.value()) index = slot;
      while (slot >= slices[index].slot + slices[index].count.value()) ++index;
      const ColumnSlice& slice = slices[index];
      const unsigned begin =
          ((item - (slice.slot * chunks_per_slot)) * TileArgs::chunk) + (thread % TileArgs::lanes);
      if (IsPlain && slice.span == 1 && rows_ == args_.tile_rows) {
        fill_items<true>(slice, begin, fault);
      } else if (begin < rows_ * slice.count.value()) {
        fill_items<false>(slice, begin, fault);
      }
    }
    return fault;
  }

  NOCK_HOST_DEVICE void drain(unsigned first, unsigned step) const {
    with_cell_type([&](auto zero) {
      using Cell = decltype(zero);
      constexpr unsigned wide = sizeof(Cell) == 8 ? 2 : 4;
      const bool is_aligned = (args_.columns | args_.slots.value()) % wide == 0;
      is_aligned ? drain_by<Cell, wide>(first, step) : drain_by<Cell, 1>(first, step);
    });
  }

 private:
  /// Of elements, from an origin.
  using Index = std::conditional_t<IsPlain, unsigned, int64_t>;

  template <class Action>
  NOCK_HOST_DEVICE static void with_type(unsigned width, Action action) {
    switch (width) {
      case 1: return action(std::uint8_t{});
      case 2: return action(std::uint16_t{});
      case 4: return action(std::uint32_t{});
      default: return action(std::uint64_t{});
    }
  }
  template <class Action>
  NOCK_HOST_DEVICE void with_cell_type(Action action) const {
    with_type(args_.target.width, action);
  }

  [[nodiscard]] NOCK_HOST_DEVICE int64_t position(unsigned row, unsigned slot) const {
    return ((first_row_ + row) * args_.columns) + (int64_t{band_} * args_.slots.value()) + slot;
  }

  template <class Cell, unsigned Width>
  NOCK_HOST_DEVICE void drain_by(unsigned first, unsigned step) const {
    struct alignas(sizeof(Cell) * Width) Group {
      Cell cells[Width];  // NOLINT(*-avoid-c-arrays): std::array is not for device code
    };
    Cell* out = reinterpret_cast<Cell*>(args_.out) + position(0, 0);
    const auto gap = static_cast<Index>(args_.columns - slots_.value());
    const unsigned skipped = args_.pitch() - slots_.value();
    for (unsigned i = first * Width; i < rows_ * slots_.value(); i += step * Width) {
      const unsigned row = slots_.into(i);
      const Cell* from = reinterpret_cast<const Cell*>(cells_) + i + (row * skipped);
      Group group{};
      NOCK_UNROLLED
      for (unsigned k = 0; k < Width; ++k) group.cells[k] = from[k];
      *reinterpret_cast<Group*>(out + (i + (row * gap))) = group;
    }
  }

  NOCK_OUT_OF_LINE static int64_t selected(Selection from, int64_t element) {
    const int64_t row = element / from.span;
    const int64_t list =
        first_above(row, from.lists, [&](int64_t i) { return load<int64_t>(from.offsets, i + 1); });
    return element +
           ((load<int64_t>(from.starts, list) - load<int64_t>(from.offsets, list)) * from.span);
  }

  NOCK_OUT_OF_LINE static bool has_valid_parents(const ParentValidity* parents, unsigned count,
                                                 int64_t element) {
    for (unsigned i = 0; i < count; ++i) {
      if (!load_bit(parents[i].bits, (element + parents[i].origin) / parents[i].span)) return false;
    }
    return true;
  }

  /// A bit for each index.
  NOCK_HOST_DEVICE static unsigned load_bits(const std::byte* bitmap, int64_t origin,
                                             ThreadItems<Index>& at) {
    const std::byte* bytes = bitmap + (origin >> 3);
    const auto skipped = static_cast<unsigned>(origin & 7);
    unsigned bits = 0;
    at.each([&](Index i, unsigned k) {
      bits |= ((static_cast<unsigned>(bytes[(i + skipped) >> 3]) >> ((i + skipped) & 7)) & 1U) << k;
    });
    return bits;
  }

  /// No load depends on a branch of its own, so that all of them are in flight together.
  NOCK_HOST_DEVICE static void load_words(const ColumnSlice& slice, int64_t origin,
                                          ThreadItems<Index>& at,
                                          ThreadItems<std::uint64_t>& words) {
    if (slice.encoding == Encoding::none) return;
    if (slice.encoding == Encoding::bit) {
      const unsigned bits = load_bits(slice.values, origin, at);
      return words.each([&](std::uint64_t& word, unsigned k) { word = (bits >> k) & 1U; });
    }
    if (!IsPlain && slice.encoding == Encoding::decimal) {
      return at.each([&](Index i, unsigned k) {
        const double whole = unscaled(slice.values, origin + i, slice.width);
        words.values[k] =
            same_bits<std::uint64_t>(slice.scale < 0 ? whole * -slice.scale : whole / slice.scale);
      });
    }
    with_type(slice.width, [&](auto zero) {
      const auto* values = reinterpret_cast<const decltype(zero)*>(slice.values) + origin;
      at.each([&](Index i, unsigned k) { words.values[k] = values[i]; });
    });
  }

  [[nodiscard]] NOCK_HOST_DEVICE unsigned load_nulls(const ColumnSlice& slice, int64_t origin,
                                                     ThreadItems<Index>& at) const {
    if (slice.encoding == Encoding::none) return 0xffU;
    unsigned nulls = slice.validity ? load_bits(slice.validity, origin, at) ^ 0xffU : 0;
    if (!IsPlain && slice.parents > 0) {
      at.each([&](Index i, unsigned k) {
        nulls |= has_valid_parents(args_.parents + slice.first_parent, slice.parents, origin + i)
                     ? 0
                     : 1U << k;
      });
    }
    return nulls;
  }

  /// Elements `begin`, `begin + lanes` and so on. Past the end, the last one is loaded again.
  /// `IsRun`: they are all there, and each is a row, which spares the kernel most of its
  /// arithmetic.
  template <bool IsRun>
  NOCK_HOST_DEVICE void fill_items(const ColumnSlice& slice, unsigned begin,
                                   std::uint64_t& fault) const {
    const Divisor count = IsRun ? Divisor{} : slice.count;
    const auto row_of = [&](unsigned i) { return IsRun ? i : count.into(i); };
    const unsigned last = (rows_ * count.value()) - 1;
    const auto element = [&](unsigned k) {
      return IsRun || begin + (k * TileArgs::lanes) < last ? begin + (k * TileArgs::lanes) : last;
    };
    const bool selects = !IsPlain && args_.selection.offsets;
    const int64_t origin = slice.first + (IsRun     ? first_row_ + begin
                                          : selects ? 0
                                                    : first_row_ * slice.span);
    const auto gap = static_cast<Index>(slice.span - count.value());
    ThreadItems<Index> at{};
    at.each([&](Index& i, unsigned k) {
      i = IsRun     ? k * TileArgs::lanes
          : selects ? static_cast<Index>(selected(args_.selection, first_row_ + element(k)))
                    : element(k) + (row_of(element(k)) * gap);
    });

    ThreadItems<std::uint64_t> words{};
    load_words(slice, origin, at, words);
    const unsigned nulls = load_nulls(slice, origin, at);
    const bool is_decimal = !IsPlain && slice.encoding == Encoding::decimal;
    const unsigned unfit = cast(words, is_decimal ? Encoding::floating : slice.encoding,
                                is_decimal ? 8 : slice.width, args_.target);

    const unsigned skipped = args_.pitch() - count.value();
    const unsigned slot = slice.slot;
    const std::uint64_t fill = slice.fill;
    with_cell_type([&](auto zero) {
      using Cell = decltype(zero);
      words.each([&](std::uint64_t word, unsigned k) {
        const unsigned i = begin + (k * TileArgs::lanes);
        if (!IsRun && i > last) return;
        reinterpret_cast<Cell*>(cells_)[slot + i + (row_of(i) * skipped)] =
            static_cast<Cell>((nulls >> k) & 1U ? fill : word);
      });
    });

    const unsigned faults = slice.has_fill ? unfit & ~nulls : unfit | nulls;
    if (faults == 0) return;
    unsigned k = 0;
    while (((faults >> k) & 1U) == 0) ++k;
    const unsigned row = row_of(element(k));
    const auto where =
        static_cast<std::uint64_t>(position(row, slot + element(k) - (row * count.value())));
    const std::uint64_t found = (2 * where) + ((nulls >> k) & 1U);
    fault = found < fault ? found : fault;
  }

  const TileArgs& args_;
  std::byte* cells_;
  unsigned band_;
  int64_t first_row_;
  unsigned rows_;
  Divisor slots_;
};

}  // namespace nock::detail
