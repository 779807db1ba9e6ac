/// The body of the kernels that cast columns into a matrix.
#pragma once

#include "kernels/atomics.hpp"
#include "kernels/block.hpp"
#include "kernels/column_reader.hpp"
#include "kernels/tile.hpp"

namespace nock::detail {

static_assert(TileArgs::chunk == TileArgs::lanes * ThreadItems<int>::size);

/// One block's part of the matrix. Neighbouring blocks share rows, so their writes meet in the
/// cache.
template <bool IsPlain, class Addresses>
class Tile {
 public:
  NOCK_HOST_DEVICE Tile(const TileArgs& args, unsigned block, std::byte* cells, Addresses memory)
      : args_(args),
        memory_(memory),
        cells_(cells),
        band_(block % args.bands),
        first_row_(int64_t{block / args.bands} * args.tile_rows),
        rows_(static_cast<unsigned>(smaller(args.tile_rows, args.rows - first_row_))),
        slots_(band_ + 1 == args.bands ? args.last_slots : args.slots) {}

  [[nodiscard]] NOCK_HOST_DEVICE unsigned band() const { return band_; }

  /// Does one thread's share of filling the cells, and returns its least fault.
  NOCK_HOST_DEVICE std::uint64_t fill(const ColumnSlice* slices, unsigned count,
                                      unsigned thread) const {
    const unsigned chunks_per_slot = args_.tile_rows / TileArgs::chunk;
    std::uint64_t error = TileArgs::no_error;
    unsigned index = 0;
    for (unsigned item = thread / TileArgs::lanes; item < slots_.value() * chunks_per_slot;
         item += block_threads<TileArgs> / TileArgs::lanes) {
      const unsigned slot = chunks_per_slot == 1 ? item : item / chunks_per_slot;
      if (count == slots_.value()) index = slot;
      while (slot >= slices[index].slot + slices[index].count.value()) ++index;
      const ColumnSlice& slice = slices[index];
      const unsigned begin =
          ((item - (slice.slot * chunks_per_slot)) * TileArgs::chunk) + (thread % TileArgs::lanes);
      if (IsPlain && slice.span == 1 && rows_ == args_.tile_rows) {
        fill_items<true>(slice, begin, error);
      } else if (begin < rows_ * slice.count.value()) {
        fill_items<false>(slice, begin, error);
      }
    }
    return error;
  }

  NOCK_HOST_DEVICE void drain(unsigned first, unsigned step) const {
    with_cell_type([&](auto zero) {
      using Cell = decltype(zero);
      constexpr unsigned wide = sizeof(Cell) == 8 ? 2 : 4;
      if (sizeof(Cell) >= 4 && args_.band_step.value() < args_.slots.value())
        return drain_sectors<Cell, wide>(first, step);
      const bool is_aligned = (args_.columns | args_.slots.value()) % wide == 0;
      if (is_aligned) return drain_by<Cell, wide>(first, step);
      drain_by<Cell, 1>(first, step);
    });
  }

 private:
  using Reader = ColumnReader<IsPlain>;
  using Index = ElementIndex<IsPlain>;

  template <class Action>
  NOCK_HOST_DEVICE void with_cell_type(Action action) const {
    with_type(args_.target.width, action);
  }

  [[nodiscard]] NOCK_HOST_DEVICE int64_t position(unsigned row, unsigned slot) const {
    return ((first_row_ + row) * args_.columns) + (int64_t{band_} * args_.band_step.value()) + slot;
  }

  template <class Cell>
  [[nodiscard]] NOCK_HOST_DEVICE Cell* first_output() const {
    return memory_.writable(reinterpret_cast<Cell*>(args_.out), args_.rows * args_.columns) +
           position(0, 0);
  }

  /// Writes `Width` cells with one store.
  template <unsigned Width, class Cell>
  NOCK_HOST_DEVICE static void store_cells(Cell* to, const Cell* from) {
    struct alignas(sizeof(Cell) * Width) Group {
      Cell cells[Width];  // NOLINT(*-avoid-c-arrays): std::array is not for device code
    };
    Group group{};
    NOCK_UNROLLED
    for (unsigned k = 0; k < Width; ++k) group.cells[k] = from[k];
    *reinterpret_cast<Group*>(to) = group;
  }

  template <class Cell, unsigned Width>
  NOCK_HOST_DEVICE void drain_by(unsigned first, unsigned step) const {
    Cell* out = first_output<Cell>();
    const auto gap = static_cast<Index>(args_.columns - slots_.value());
    const unsigned skipped = args_.pitch() - slots_.value();
    for (unsigned i = first * Width; i < rows_ * slots_.value(); i += step * Width) {
      const unsigned row = slots_.divide(i);
      store_cells<Width>(out + (i + (row * gap)),
                         reinterpret_cast<const Cell*>(cells_) + i + (row * skipped));
    }
  }

  /// Drains a band that overlaps its neighbours. In each row it starts at a sector's boundary,
  /// because a GPU is slow to write part of a sector. The outer bands also write the row's ends.
  template <class Cell, unsigned Width>
  NOCK_HOST_DEVICE void drain_sectors(unsigned first, unsigned step) const {
    constexpr unsigned sector = TileArgs::sector_bytes / sizeof(Cell);
    Cell* out = first_output<Cell>();
    const bool is_outer = band_ == 0 || band_ + 1 == args_.bands;
    const Divisor written = is_outer ? args_.padded_step : args_.band_step;
    const auto origin = static_cast<unsigned>(position(0, 0));
    for (unsigned i = first * Width; i < rows_ * written.value(); i += step * Width) {
      const unsigned row = written.divide(i);
      const Index start = row * static_cast<Index>(args_.columns);
      const unsigned boundary = (0U - origin - static_cast<unsigned>(start)) % sector;
      // Before the start of a row, this wraps around to a slot that does not exist.
      const unsigned slot = i - (row * written.value()) + boundary - (band_ == 0 ? sector : 0);
      const Cell* cells = reinterpret_cast<const Cell*>(cells_) + (row * args_.pitch());
      if (slot < slots_.value() && slot + Width <= slots_.value()) {
        store_cells<Width>(out + (start + slot), cells + slot);
        continue;
      }
      for (unsigned at = slot; at != slot + Width; ++at) {
        if (at < slots_.value()) out[start + at] = cells[at];
      }
    }
  }

  NOCK_OUT_OF_LINE static int64_t selected(Selection from, int64_t element, Addresses memory) {
    from.offsets = memory.readable(from.offsets);
    from.starts = memory.readable(from.starts);
    const int64_t row = element / from.span;
    const int64_t list =
        first_above(row, from.lists, [&](int64_t i) { return load<int64_t>(from.offsets, i + 1); });
    return element +
           ((load<int64_t>(from.starts, list) - load<int64_t>(from.offsets, list)) * from.span);
  }

  /// Loads and casts elements `begin`, `begin + lanes` and so on. Past the end, it loads the last
  /// element again. `IsRun` says that all of them exist and each is one row, which spares the
  /// kernel most of its arithmetic.
  template <bool IsRun>
  NOCK_HOST_DEVICE void fill_items(const ColumnSlice& slice, unsigned begin,
                                   std::uint64_t& error) const {
    const Divisor count = IsRun ? Divisor{} : slice.count;
    const auto row_of = [&](unsigned i) { return IsRun ? i : count.divide(i); };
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
      i = IsRun ? k * TileArgs::lanes
          : selects
              ? static_cast<Index>(selected(args_.selection, first_row_ + element(k), memory_))
              : element(k) + (row_of(element(k)) * gap);
    });

    ThreadItems<std::uint64_t> words{};
    Reader::load_words(slice, origin, at, words);
    unsigned nulls = Reader::load_nulls(slice, origin, at, args_.parents, memory_);
    if (!IsPlain && args_.nan_is_null) nulls |= Reader::find_nans(slice, words);
    const unsigned unfit = Reader::cast_words(slice, origin, at, words, args_.target);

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

    const unsigned errors = slice.has_fill ? unfit & ~nulls : unfit | nulls;
    if (errors == 0) return;
    unsigned k = 0;
    while (((errors >> k) & 1U) == 0) ++k;
    const unsigned row = row_of(element(k));
    const auto where =
        static_cast<std::uint64_t>(position(row, slot + element(k) - (row * count.value())));
    const std::uint64_t found = (2 * where) + ((nulls >> k) & 1U);
    error = found < error ? found : error;
  }

  const TileArgs& args_;
  Addresses memory_;
  std::byte* cells_;
  unsigned band_;
  int64_t first_row_;
  unsigned rows_;
  Divisor slots_;
};

template <bool IsPlain, class Block>
NOCK_HOST_DEVICE void run_tile(const TileArgs& args, Block& block,
                               const ColumnSlice* own_slices = nullptr,
                               const std::uint32_t* own_starts = nullptr) {
  const auto memory = block.memory();
  const Tile<IsPlain, decltype(memory)> tile{args, static_cast<unsigned>(block.index()),
                                             block.shared(), memory};
  const std::uint32_t* band =
      own_slices ? own_starts + tile.band() : memory.readable(args.band_starts + tile.band(), 2);
  const unsigned count = band[1] - band[0];
  const ColumnSlice* table =
      own_slices ? own_slices + band[0] : memory.readable(args.slices + band[0], count);
  auto* slices = reinterpret_cast<ColumnSlice*>(block.shared() + TileArgs::tile_bytes);
  block.each_thread([&](unsigned thread) {
    if (thread >= count) return;
    ColumnSlice slice = table[thread];
    slice.values = memory.readable(slice.values);
    slice.validity = memory.readable(slice.validity);
    slices[thread] = slice;
  });
  block.sync();
  block.each_thread([&](unsigned thread) {
    const std::uint64_t error = tile.fill(slices, count, thread);
    if (error != TileArgs::no_error) atomic_min(memory.writable(args.first_error, 1), error);
  });
  block.sync();
  block.strided([&](Stride stride) {
    tile.drain(static_cast<unsigned>(stride.first), static_cast<unsigned>(stride.step));
  });
}

template <class Block>
NOCK_HOST_DEVICE void run_block(const TileArgs& args, Block& block) {
  run_tile<false>(args, block);
}

template <class Block>
NOCK_HOST_DEVICE void run_block(const PlainTileArgs& args, Block& block) {
  run_tile<true>(args.tile, block, args.tile.slices ? nullptr : args.slices, args.band_starts);
}

}  // namespace nock::detail
