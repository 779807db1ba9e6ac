/// The bodies of the kernels that measure and copy rows that have many elements.
#pragma once

#include "kernels/block.hpp"
#include "kernels/prefix_sum.hpp"
#include "kernels/take.hpp"

namespace nock::detail {

/// A CPU cannot look far enough ahead in these loops, so it is told what it will read this much
/// later.
inline constexpr int64_t rows_ahead = 16;

NOCK_HOST_DEVICE void prefetch([[maybe_unused]] int64_t address) {
#ifndef NOCK_IN_KERNEL
  __builtin_prefetch(numbered_address(address));
#endif
}

/// One tile of a `RangeTask`.
template <class Addresses>
class RangeTile {
 public:
  NOCK_HOST_DEVICE RangeTile(const RangeTask* tasks, TaskTile tile, const RowSource* sources,
                             Tags tags, Addresses memory)
      : task_(*memory.readable(tasks + tile.task, 1)),
        first_(tile.tile * RangeTask::tile_rows),
        rows_(smaller(RangeTask::tile_rows, task_.rows.count - first_)),
        row_tags_(memory.readable(task_.rows.tags + first_, rows_)),
        sources_(memory.readable(sources + task_.rows.first_source, 1)),
        tags_(tags),
        memory_(memory) {}

  [[nodiscard]] NOCK_HOST_DEVICE const RangeTask& task() const { return task_; }
  [[nodiscard]] NOCK_HOST_DEVICE int64_t rows() const { return rows_; }

  /// Returns what to copy of a row. Its start is an address, or a tag if the task lists tags.
  [[nodiscard]] NOCK_HOST_DEVICE RowRange range(int64_t i) const {
    if (i + rows_ahead < rows_ && task_.form != RowForm::run_ends) {
      const int64_t later = row_tags_[i + rows_ahead];
      const RowSource& source = sources_[tags_.chunk(later)];
      prefetch(address_number(source.values) + ((source.first + tags_.row(later)) * source.width));
    }
    const int64_t tag = row_tags_[i];
    const RowSource source = source_of(tag);
    if (task_.form != RowForm::fixed && !source.is_valid(tags_.row(tag))) return {0, 0};
    const auto [start, length] = range_of(task_.form, source, tags_.row(tag));
    if (length <= (task_.form == RowForm::views ? View::max_inline : 0))
      return {0, smaller(length, 0)};
    if (task_.lists_tags) return {tags_.of(tags_.chunk(tag), start), smaller(length, too_large)};
    return {source.elements + (start * task_.element_bytes), smaller(length, too_large)};
  }

  /// Writes the entry that says that a row has the elements from `begin` up to `end`.
  NOCK_HOST_DEVICE void write_index(std::byte* index, std::byte* sizes, int64_t i, int64_t begin,
                                    int64_t end) const {
    const int64_t row = first_ + i;
    const int width = task_.index_width;
    switch (task_.form) {
      case RowForm::fixed: return;
      case RowForm::offsets:
        if (row == 0) store_integer(index, 0, width, 0);
        return store_integer(index, row + 1, width, end);
      case RowForm::list_views:
        store_integer(sizes, row, width, end - begin);
        return store_integer(index, row, width, begin);
      case RowForm::views: return store(index, row, moved_view(row_tags_[i], begin));
      case RowForm::union_child:
        if (end > begin) store_integer(index, row, width, begin);
        return;
      case RowForm::run_ends: return store_integer(index, row, width, end);
    }
  }

 private:
  [[nodiscard]] NOCK_HOST_DEVICE RowSource source_of(int64_t tag) const {
    return sources_[tags_.chunk(tag)].readable(memory_);
  }

  [[nodiscard]] NOCK_HOST_DEVICE View moved_view(int64_t tag, int64_t position) const {
    const RowSource source = source_of(tag);
    if (!source.is_valid(tags_.row(tag))) return {};
    auto view = load<View>(source.values, source.first + tags_.row(tag));
    if (view.length > View::max_inline) {
      view.buffer = static_cast<std::int32_t>(position / RangeTask::view_buffer_step);
      view.offset = static_cast<std::int32_t>(position % RangeTask::view_buffer_step);
    }
    return view;
  }

  RangeTask task_;
  int64_t first_;
  int64_t rows_;
  const int64_t* row_tags_;
  const RowSource* sources_;
  Tags tags_;
  Addresses memory_;
};

template <class Block>
NOCK_HOST_DEVICE void run_block(const MeasureRangesArgs& args, Block& block) {
  const auto memory = block.memory();
  const RangeTile<decltype(memory)> tile{
      args.tasks, *memory.readable(args.tiles + block.index(), 1), args.sources, args.tags, memory};
  const auto add = [](int64_t left, int64_t right) {
    return left < 0 || right < 0 ? -1 : smaller(left + right, too_large);
  };
  const int64_t elements = block.reduce(
      [&](Stride stride) {
        int64_t own = 0;
        for (int64_t i = stride.first; i < tile.rows(); i += stride.step)
          own = add(own, tile.range(i).length);
        return own;
      },
      add);
  if (block.is_leader()) *memory.writable(args.results + block.index(), 1) = elements;
}

/// Writes bytes `begin` to `end` of a tile's elements, from tables of its rows in shared memory.
template <class Addresses>
struct RangeWriter {
  [[nodiscard]] NOCK_HOST_DEVICE int64_t first_element(int64_t row) const {
    return row == 0 ? 0 : ends[row - 1];
  }
  [[nodiscard]] NOCK_HOST_DEVICE int64_t end_byte(int64_t row) const {
    return ends[row] * element_bytes;
  }
  [[nodiscard]] NOCK_HOST_DEVICE int64_t row_at(int64_t byte) const {
    return first_above(byte, rows, [&](int64_t row) { return end_byte(row); });
  }
  [[nodiscard]] NOCK_HOST_DEVICE const std::byte* source(int64_t row, int64_t byte,
                                                         int64_t bytes) const {
    const int64_t skipped = byte - (first_element(row) * element_bytes);
    return memory.readable(numbered_address(starts[row] + skipped), bytes);
  }

  NOCK_HOST_DEVICE void write_tags(Stride stride) const {
    int64_t row = 0;
    for (int64_t i = (begin / 8) + stride.first; i < end / 8; i += stride.step) {
      if (ends[row] <= i) row = ends[row + 1] > i ? row + 1 : row_at(8 * i);
      store(out, i, starts[row] + (i - first_element(row)));
    }
  }

  /// This suits one thread.
  NOCK_HOST_DEVICE void copy_rows() const {
    for (int64_t at = begin, row = row_at(begin); at < end; ++row) {
      if (row + rows_ahead < rows) prefetch(starts[row + rows_ahead]);
      const int64_t bytes = smaller(end_byte(row), end) - at;
      if (bytes > 0) std::memcpy(out + at, source(row, at, bytes), static_cast<std::size_t>(bytes));
      at += bytes;
    }
  }

  /// Each thread makes whole words of the output, so the lengths of the rows do not matter.
  NOCK_HOST_DEVICE void copy_words(Stride stride) const {
    const int64_t skew = address_number(out + begin) % 8;
    for (int64_t word = begin - skew + (8 * stride.first); word < end; word += 8 * stride.step) {
      const int64_t from = larger(word, begin);
      const int64_t to = smaller(word + 8, end);
      int64_t row = row_at(from);
      if (to - from == 8 && end_byte(row) >= to) {
        store(out + word, 0, load_word(source(row, word, 8)));
        continue;
      }
      for (int64_t at = from; at < to; ++at) {
        while (end_byte(row) <= at) ++row;
        out[at] = *source(row, at, 1);
      }
    }
  }

  NOCK_HOST_DEVICE static std::uint64_t load_word(const std::byte* bytes) {
    if (address_number(bytes) % 8 != 4) return load<std::uint64_t>(bytes, 0);
    return load<std::uint32_t>(bytes, 0) | (std::uint64_t{load<std::uint32_t>(bytes, 1)} << 32U);
  }

  const int64_t* starts;
  /// Holds, for each row, the tile's number of elements up to the end of that row.
  const int64_t* ends;
  int64_t rows;
  int64_t element_bytes;
  std::byte* out;
  int64_t begin;
  int64_t end;
  Addresses memory;
};

template <class Block>
NOCK_HOST_DEVICE void run_block(const CopyRangesArgs& args, Block& block) {
  const auto memory = block.memory();
  const RangePart part = *memory.readable(args.parts + block.index(), 1);
  const RangeTile<decltype(memory)> tile{args.tasks, part.tile, args.sources, args.tags, memory};
  const RangeTask& task = tile.task();
  const int64_t rows = tile.rows();
  auto* starts = reinterpret_cast<int64_t*>(block.shared());
  int64_t* ends = starts + RangeTask::tile_rows;

  block.strided([&](Stride stride) {
    for (int64_t i = stride.first; i < rows; i += stride.step) {
      const RowRange range = tile.range(i);
      starts[i] = range.start;
      ends[i] = range.length;
    }
  });
  block.sync();
  const auto first_row_of = [&](unsigned thread) {
    return smaller(thread * (RangeTask::tile_rows / block_threads<CopyRangesArgs>), rows);
  };
  block.exclusive_scan(
      [&](unsigned thread) {
        int64_t own = 0;
        for (int64_t i = first_row_of(thread); i < first_row_of(thread + 1); ++i) own += ends[i];
        return own;
      },
      int64_t{0}, [](int64_t left, int64_t right) { return left + right; },
      [&](unsigned thread, int64_t before) {
        for (int64_t i = first_row_of(thread); i < first_row_of(thread + 1); ++i) {
          before += ends[i];
          ends[i] = before;
        }
      });
  block.sync();

  const int64_t end = smaller(part.begin + args.part_bytes, ends[rows - 1] * task.element_bytes);
  std::byte* out =
      end == 0 ? nullptr
               : memory.writable(task.elements + (part.elements_before * task.element_bytes), end);
  const RangeWriter<decltype(memory)> writer{starts, ends,       rows, task.element_bytes,
                                             out,    part.begin, end,  memory};
  std::byte* index = memory.writable(task.index, 0);
  std::byte* sizes = memory.writable(task.sizes, 0);
  block.strided([&](Stride stride) {
    for (int64_t i = stride.first; index && part.begin == 0 && i < rows; i += stride.step) {
      tile.write_index(index, sizes, i, part.elements_before + writer.first_element(i),
                       part.elements_before + ends[i]);
    }
    if (!out) return;
    if (task.lists_tags) return writer.write_tags(stride);
    if (stride.step == 1) return writer.copy_rows();
    writer.copy_words(stride);
  });
}

}  // namespace nock::detail
