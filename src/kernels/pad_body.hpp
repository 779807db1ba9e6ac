/// The body of the kernels that pad lists to one length.
#pragma once

#include "kernels/atomics.hpp"
#include "kernels/block.hpp"
#include "kernels/column_reader.hpp"
#include "kernels/pad.hpp"

namespace nock::detail {

static_assert(PadArgs::chunk == block_threads<PadArgs> * ThreadItems<int>::size);

/// One block's cells. Its rows are located once, in shared memory, so that the only global load
/// for a cell is that of its number.
template <bool IsPlain, class Addresses>
class PaddedTile {
 public:
  NOCK_HOST_DEVICE PaddedTile(const PadArgs& args, int64_t block, std::byte* shared,
                              Addresses memory)
      : args_(args),
        memory_(memory),
        rows_(reinterpret_cast<PaddedRow*>(shared)),
        first_cell_(block * args.tile),
        first_row_(first_cell_ / args.width()),
        first_column_(first_cell_ - (first_row_ * args.width())),
        cells_(static_cast<unsigned>(smaller(args.tile, (args.rows * args.width()) - first_cell_))),
        skew_(args.pitch.value() -
              static_cast<unsigned>(smaller(args.width() - first_column_, args.pitch.value()))) {}

  NOCK_HOST_DEVICE void locate_rows(Stride stride) const {
    const RowSource lists = args_.lists.readable(memory_);
    for (int64_t i = stride.first; i < int64_t{args_.tile_rows()}; i += stride.step) {
      rows_[i] = {};
      if (first_row_ + i >= args_.rows || !lists.is_valid(first_row_ + i)) continue;
      const RowRange range = range_of(args_.form, lists, first_row_ + i);
      if (range.length < 0 || (range.length > args_.length && !args_.truncates)) {
        report(PadArgs::bad_row);
        continue;
      }
      const int64_t count = smaller(range.length, args_.length) * args_.span;
      const int64_t begin =
          (i * args_.width()) - first_column_ + (args_.pads_left ? args_.width() - count : 0);
      rows_[i] = {(range.start * args_.span) - begin, clipped(begin),
                  clipped(begin + count) - clipped(begin)};
    }
  }

  NOCK_HOST_DEVICE void fill(unsigned thread) const {
    ColumnSlice numbers = args_.numbers;
    numbers.values = memory_.readable(numbers.values);
    numbers.validity = memory_.readable(numbers.validity);
    for (unsigned first = 0; first < cells_; first += PadArgs::chunk)
      fill_items(numbers, first, thread);
  }

 private:
  using Reader = ColumnReader<IsPlain>;
  using Index = ElementIndex<IsPlain>;

  /// A thread writes runs of neighbouring cells, each with one store of up to 16 bytes.
  NOCK_HOST_DEVICE static constexpr unsigned run_of(unsigned cell_bytes) {
    return cell_bytes == 8 ? 2 : 4;
  }

  /// Returns the cell of a thread's item `k`, in the chunk that starts at `first`.
  template <unsigned Run>
  NOCK_HOST_DEVICE static unsigned cell_of(unsigned first, unsigned thread, unsigned k) {
    return first + (Run * (thread + (k / Run * block_threads<PadArgs>))) + (k % Run);
  }

  [[nodiscard]] NOCK_HOST_DEVICE unsigned clipped(int64_t cell) const {
    return static_cast<unsigned>(smaller(larger(cell, 0), cells_));
  }

  NOCK_HOST_DEVICE void report(std::uint64_t fault) const {
    if (args_.first_error) atomic_min(memory_.writable(args_.first_error, 1), fault);
  }

  template <class Cell, unsigned Run, class CellAt>
  NOCK_HOST_DEVICE void store_items(std::byte* tensor, unsigned first, unsigned thread,
                                    const CellAt& cell_at) const {
    struct alignas(sizeof(Cell) * Run) Group {
      Cell cells[Run];  // NOLINT(*-avoid-c-arrays): std::array is not for device code
    };
    if (!tensor) return;
    Cell* out = memory_.writable(reinterpret_cast<Cell*>(tensor) + first_cell_, cells_);
    NOCK_UNROLLED
    for (unsigned k = 0; k < ThreadItems<Cell>::size; k += Run) {
      const unsigned i = cell_of<Run>(first, thread, k);
      Group group{};
      NOCK_UNROLLED
      for (unsigned j = 0; j < Run; ++j) group.cells[j] = static_cast<Cell>(cell_at(k + j));
      if (i + Run <= cells_) {
        *reinterpret_cast<Group*>(out + i) = group;
        continue;
      }
      NOCK_UNROLLED
      for (unsigned j = 0; j < Run - 1; ++j) {
        if (i + j < cells_) out[i + j] = group.cells[j];
      }
    }
  }

  NOCK_HOST_DEVICE void fill_items(const ColumnSlice& numbers, unsigned first,
                                   unsigned thread) const {
    const CastTarget& to = args_.target;
    const auto cell = [&](unsigned k) {
      return to.width == 8 ? cell_of<run_of(8)>(first, thread, k)
                           : cell_of<run_of(4)>(first, thread, k);
    };
    // Padding loads the first number, which the cache has, so that no load waits on a branch.
    ThreadItems<Index> at{};
    unsigned empty = 0;
    at.each([&](Index& index, unsigned k) {
      const PaddedRow row = rows_[args_.pitch.divide(cell(k) + skew_)];
      const bool is_padding = cell(k) - row.begin >= row.count;
      index = is_padding ? 0 : static_cast<Index>(row.origin) + cell(k);
      empty |= is_padding ? 1U << k : 0;
    });

    ThreadItems<std::uint64_t> words{};
    if (args_.values) Reader::load_words(numbers, numbers.first, at, words);
    empty |= Reader::load_nulls(numbers, numbers.first, at, args_.parents, memory_);
    if (!IsPlain && args_.nan_is_null) empty |= Reader::find_nans(numbers, words);
    if (args_.values && (numbers.encoding != to.encoding || numbers.width != to.width)) {
      const unsigned unfit = Reader::cast_words(numbers, numbers.first, at, words, to) & ~empty;
      if (unfit != 0) {
        unsigned k = 0;
        while (((unfit >> k) & 1U) == 0) ++k;
        report(static_cast<std::uint64_t>(first_cell_ + cell(k)) + 1);
      }
    }

    with_type(to.width, [&](auto zero) {
      using Cell = decltype(zero);
      constexpr unsigned run = run_of(sizeof(Cell));
      store_items<Cell, run>(args_.values, first, thread, [&](unsigned k) {
        return (empty >> k) & 1U ? numbers.fill : words.values[k];
      });
      store_items<std::uint8_t, run>(args_.mask, first, thread,
                                     [&](unsigned k) { return (~empty >> k) & 1U; });
    });
  }

  const PadArgs& args_;
  Addresses memory_;
  PaddedRow* rows_;
  int64_t first_cell_;
  int64_t first_row_;
  int64_t first_column_;
  unsigned cells_;
  /// Cell `i` lies in the tile's row `(i + skew_) / pitch`.
  unsigned skew_;
};

template <bool IsPlain, class Block>
NOCK_HOST_DEVICE void run_pad(const PadArgs& args, Block& block) {
  const auto memory = block.memory();
  const PaddedTile<IsPlain, decltype(memory)> tile{args, block.index(), block.shared(), memory};
  block.strided([&](Stride stride) { tile.locate_rows(stride); });
  block.sync();
  block.each_thread([&](unsigned thread) { tile.fill(thread); });
}

template <class Block>
NOCK_HOST_DEVICE void run_block(const PadArgs& args, Block& block) {
  run_pad<false>(args, block);
}

template <class Block>
NOCK_HOST_DEVICE void run_block(const PlainPadArgs& args, Block& block) {
  run_pad<true>(args.pad, block);
}

}  // namespace nock::detail
