/// The bodies of the kernels that list the rows to take, and gather their values and bits.
#pragma once

#include "kernels/pack_flags.hpp"
#include "kernels/take.hpp"
#include "kernels/thread_items.hpp"

namespace nock::detail {

template <class Block>
NOCK_HOST_DEVICE void run_block(const ListRowsArgs& args, Block& block) {
  const auto memory = block.memory();
  const std::byte* indices = memory.readable(args.indices);
  const int64_t* starts = memory.readable(args.chunk_starts);
  int64_t* out = memory.writable(args.out, args.count);
  const int64_t begin = block.index() * ListRowsArgs::tile_rows;
  const int64_t end = smaller(begin + ListRowsArgs::tile_rows, args.count);
  const int64_t size = args.order.size();
  const auto list = [&](Stride stride) {
    int64_t first_bad = args.count;
    for (int64_t i = begin + stride.first; i < end; i += stride.step) {
      const int64_t at = args.first + i;
      int64_t row = indices ? load_integer(indices, at, args.index_width, args.is_signed)
                            : args.order(at < size ? at : at % size);
      if (row < 0 || row >= size) {
        first_bad = smaller(first_bad, i);
        row = 0;
      }
      const int64_t chunk =
          first_above(row, args.chunks - 1, [&](int64_t k) { return starts[k + 1]; });
      out[i] = chunk == 0 ? row : args.tags.of(chunk, row - starts[chunk]);
    }
    return first_bad;
  };
  const int64_t first_bad = block.reduce(list, [](int64_t a, int64_t b) { return smaller(a, b); });
  if (block.is_leader()) *memory.writable(args.results + block.index(), 1) = first_bad;
}

namespace gathers {

struct alignas(16) TwoWords {
  std::uint64_t low;
  std::uint64_t high;
};

/// One tile of a `GatherTask`.
template <class Addresses>
struct Tile {
  /// `locate(tag, row)` returns the tag's readable source, and sets its row.
  template <class Value, class Locate>
  NOCK_HOST_DEVICE void gather(Stride stride, const Locate& locate) const {
    Value* out = task.values ? memory.writable(reinterpret_cast<Value*>(task.values) + first, rows)
                             : nullptr;
    const auto step = static_cast<unsigned>(stride.step);
    for (auto begin = static_cast<unsigned>(stride.first); begin < rows;
         begin += step * ThreadItems<Value>::size) {
      // All loads come before any store, so that they overlap. Past the end, the last is repeated.
      ThreadItems<int64_t> at{};
      at.each([&](int64_t& tag, unsigned k) {
        tag = tags[begin + (k * step) < rows ? begin + (k * step) : rows - 1];
      });
      ThreadItems<Value> values{};
      ThreadItems<unsigned> valid{};
      at.each([&](int64_t tag, unsigned k) {
        int64_t row = 0;
        const RowSource source = locate(tag, row);
        const auto position = static_cast<std::uint64_t>(source.first + row);
        if (out) values.values[k] = reinterpret_cast<const Value*>(source.values)[position];
        valid.values[k] =
            source.validity ? static_cast<unsigned>(source.validity[position / 8]) : 255U;
        at.values[k] = static_cast<int64_t>(position % 8);
      });
      values.each([&](const Value& value, unsigned k) {
        const unsigned i = begin + (k * step);
        if (i >= rows) return;
        if (out) out[i] = value;
        if (task.validity)
          flags[i] = static_cast<std::byte>((valid.values[k] >> at.values[k]) & 1U);
      });
    }
  }

  template <class Locate>
  NOCK_HOST_DEVICE void gather_any(Stride stride, const Locate& locate) const {
    switch (task.width) {
      case 2: return gather<std::uint16_t>(stride, locate);
      case 4: return gather<std::uint32_t>(stride, locate);
      case 8: return gather<std::uint64_t>(stride, locate);
      case 16: return gather<TwoWords>(stride, locate);
      default: return gather<std::uint8_t>(stride, locate);
    }
  }

  GatherTask task;
  int64_t first = 0;
  unsigned rows = 0;
  const int64_t* tags = nullptr;
  std::byte* flags = nullptr;
  Addresses memory;
};

}  // namespace gathers

template <class Block>
NOCK_HOST_DEVICE void run_block(const GatherArgs& args, Block& block) {
  const auto memory = block.memory();
  const TaskTile own = *memory.readable(args.tiles + block.index(), 1);
  const GatherTask task = *memory.readable(args.tasks + own.task, 1);
  const int64_t first = own.tile * GatherArgs::tile_rows;
  const int64_t rows = smaller(GatherArgs::tile_rows, task.rows.count - first);
  const gathers::Tile<decltype(memory)> tile{task,
                                             first,
                                             static_cast<unsigned>(rows),
                                             memory.readable(task.rows.tags + first, rows),
                                             block.shared(),
                                             memory};
  const RowSource* sources = memory.readable(args.sources + task.rows.first_source, 1);
  block.strided([&](Stride stride) {
    if (args.tags.has_one_chunk()) {
      const RowSource only = sources->readable(memory);
      return tile.gather_any(stride, [&](int64_t tag, int64_t& row) {
        row = tag;
        return only;
      });
    }
    tile.gather_any(stride, [&](int64_t tag, int64_t& row) {
      row = args.tags.row(tag);
      return sources[args.tags.chunk(tag)].readable(memory);
    });
  });
  if (!task.validity) return;
  const int64_t valid = pack_flags(block, rows, task.validity, first);
  if (block.is_leader()) *memory.writable(args.results + block.index(), 1) = valid;
}

}  // namespace nock::detail
