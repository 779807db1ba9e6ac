/// The bodies of the kernels that interleave columns into rows, and gather such rows into columns.
#pragma once

#include "kernels/pack_flags.hpp"
#include "kernels/row_major.hpp"
#include "kernels/thread_items.hpp"

namespace nock::detail {

/// The columns and the tile that one block handles.
struct RowMajorBand {
  NOCK_HOST_DEVICE RowMajorBand(const RowMajorShape& shape, int64_t block)
      : tile(block / shape.bands()),
        first_column(block % shape.bands() * RowMajorShape::band_columns),
        columns(static_cast<unsigned>(
            smaller(RowMajorShape::band_columns, shape.columns - first_column))),
        validity_at(shape.validity_at + (block % shape.bands())) {}

  int64_t tile;
  int64_t first_column;
  unsigned columns;
  int64_t validity_at;
};

template <class Block>
NOCK_HOST_DEVICE void run_block(const ToRowMajorArgs& args, Block& block) {
  const auto memory = block.memory();
  const RowMajorBand band{args.shape, block.index()};
  const RowSlot* slots = memory.readable(args.slots + band.first_column, band.columns);
  const RowSource* sources = memory.readable(args.sources + band.first_column, band.columns);
  std::byte* out = memory.writable(args.out, args.rows * args.shape.row_bytes);
  const int64_t begin = band.tile * RowMajorShape::tile_rows;
  const int64_t end = smaller(begin + RowMajorShape::tile_rows, args.rows);
  block.strided([&](Stride stride) {
    for (int64_t i = begin + stride.first; i < end; i += stride.step) {
      std::byte* row = out + (i * args.shape.row_bytes);
      unsigned valid = 0;
      for (unsigned k = 0; k < band.columns; ++k) {
        const RowSource source = sources[k].readable(memory);
        const auto [at, width] = slots[k];
        store_integer(row + at, 0, width, load_integer(source.values, source.first + i, width));
        valid |= (source.is_valid(i) ? 1U : 0U) << k;
      }
      row[band.validity_at] = static_cast<std::byte>(valid);
    }
  });
}

/// Loads a value as `load_integer` does, without a test of its alignment.
NOCK_HOST_DEVICE int64_t load_slot(const std::byte* row, RowSlot slot) {
  const std::byte* at = row + slot.at;
  if (slot.width == 8) return *reinterpret_cast<const int64_t*>(at);
  if (slot.width == 4) return *reinterpret_cast<const std::uint32_t*>(at);
  if (slot.width == 2) return *reinterpret_cast<const std::uint16_t*>(at);
  return static_cast<int64_t>(*at);
}

template <class Block>
NOCK_HOST_DEVICE void run_block(const FromRowMajorArgs& args, Block& block) {
  static_assert(ThreadItems<RowSlot>::size == RowMajorShape::band_columns);
  const auto memory = block.memory();
  const RowMajorShape& shape = args.shape;
  const RowMajorBand band{shape, block.index()};
  const TaskTile own = *memory.readable(args.tiles + band.tile, 1);
  const TakenRows task = *memory.readable(args.tasks + own.task, 1);
  const int64_t first = own.tile * RowMajorShape::tile_rows;
  const int64_t rows = smaller(RowMajorShape::tile_rows, task.count - first);
  const int64_t* tags = memory.readable(task.tags + first, rows);
  const std::byte* const* chunks = memory.readable(args.chunks, 1);
  const ColumnTarget* targets =
      memory.readable(args.targets + (own.task * shape.columns) + band.first_column, band.columns);

  // A band with fewer columns repeats its last, so that no load depends on a test.
  ThreadItems<RowSlot> slots{};
  ThreadItems<std::byte*> out{};
  slots.each([&](RowSlot& slot, unsigned k) {
    const int64_t column = smaller(k, band.columns - 1);
    slot = *memory.readable(args.slots + band.first_column + column, 1);
    out.values[k] = memory.writable(targets[column].values, task.count * slot.width);
  });
  block.strided([&](Stride stride) {
    for (int64_t i = stride.first; i < rows; i += stride.step) {
      const std::byte* row = memory.readable(
          chunks[args.tags.chunk(tags[i])] + (args.tags.row(tags[i]) * shape.row_bytes),
          shape.row_bytes);
      // All loads come before any store, so that they overlap.
      const std::byte valid = row[band.validity_at];
      ThreadItems<int64_t> values{};
      values.each([&](int64_t& value, unsigned k) { value = load_slot(row, slots.values[k]); });
      values.each([&](int64_t value, unsigned k) {
        store_integer(out.values[k], first + i, slots.values[k].width, value);
      });
      block.shared()[i] = valid;
    }
  });
  int64_t* results =
      memory.writable(args.results + (band.tile * shape.columns) + band.first_column, band.columns);
  for (unsigned k = 0; k < band.columns; ++k) {
    const int64_t valid = pack_flags(block, rows, targets[k].validity, first, k);
    if (block.is_leader()) results[k] = valid;
  }
}

}  // namespace nock::detail
