/// The arguments of the kernels behind `take`. One lists the rows to take. One gathers values of a
/// few bytes, and bitmaps. Two more measure and then copy rows that have many elements.
///
/// A task is one array of the result. Its source has a `RowSource` for each chunk, and one launch
/// runs the tasks of all columns. Each block writes one number for the host to read.
#pragma once

#include "kernels/permutation.hpp"
#include "kernels/row_source.hpp"
#include "kernels/task_tile.hpp"

namespace nock::detail {

/// A tag names a row of any chunk: its high bits are the chunk, and its low bits the row.
struct Tags {
  [[nodiscard]] NOCK_HOST_DEVICE bool has_one_chunk() const { return row_bits == 63; }
  [[nodiscard]] NOCK_HOST_DEVICE int64_t chunk(int64_t tag) const { return tag >> row_bits; }
  [[nodiscard]] NOCK_HOST_DEVICE int64_t row(int64_t tag) const { return tag - of(chunk(tag), 0); }
  [[nodiscard]] NOCK_HOST_DEVICE int64_t of(int64_t chunk, int64_t row) const {
    return (chunk << row_bits) + row;
  }

  int row_bits = 63;
};

/// Writes the tag of each row to take. A block's result is its first position whose index is out
/// of range, or `count`. Such an index is replaced by 0, so later kernels stay in bounds.
struct ListRowsArgs {
  static constexpr int64_t tile_rows = 2048;

  [[nodiscard]] Grid grid() const noexcept { return {ceil_div(count, tile_rows)}; }

  /// Without indices, the rows are those of `order`, which starts again after its end.
  const std::byte* indices = nullptr;
  int index_width = 0;
  bool is_signed = true;
  Permutation order = Permutation{};
  /// The first position to read, in `indices` or in `order`.
  int64_t first = 0;
  int64_t count = 0;
  /// Holds the row at which each chunk starts.
  const int64_t* chunk_starts = nullptr;
  int64_t chunks = 1;
  Tags tags = {};
  int64_t* out = nullptr;
  int64_t* results = nullptr;
};

/// The rows of one task.
struct TakenRows {
  const int64_t* tags = nullptr;
  int64_t count = 0;
  /// The index of the first chunk's `RowSource`. Those of the other chunks follow it.
  int64_t first_source = 0;
};

struct GatherTask {
  TakenRows rows;
  /// Either of these may be null. The sources' values must be aligned to their width.
  std::byte* values = nullptr;
  std::byte* validity = nullptr;
  /// This is 1, 2, 4, 8 or 16 bytes.
  int width = 0;
};

/// Gathers values and validity bits. A block's result is its number of valid rows.
struct GatherArgs {
  static constexpr int64_t tile_rows = 4096;

  [[nodiscard]] Grid grid() const noexcept { return {blocks, tile_rows}; }

  const GatherTask* tasks = nullptr;
  const TaskTile* tiles = nullptr;
  int64_t blocks = 0;
  const RowSource* sources = nullptr;
  Tags tags = {};
  int64_t* results = nullptr;
};

/// Lays the elements of rows end to end. Null rows are empty, unless all rows have one length, and
/// so are views that hold their bytes themselves.
struct RangeTask {
  static constexpr int64_t tile_rows = 1024;
  /// A new view's data buffers overlap, and start this far apart, so that offsets stay small.
  static constexpr int64_t view_buffer_step = gib;

  TakenRows rows;
  /// Receives what the form has in `RowSource::values`, with entries of `index_width` bytes.
  std::byte* index = nullptr;
  /// Receives a list view's sizes.
  std::byte* sizes = nullptr;
  std::byte* elements = nullptr;
  int64_t element_bytes = 0;
  int index_width = 0;
  RowForm form = RowForm::fixed;
  /// True if `elements` receives the tags of the elements, for the child's own tasks to take.
  bool lists_tags = false;
};

/// A block's result is the number of elements in its tile, or -1 if a row is out of bounds.
struct MeasureRangesArgs {
  [[nodiscard]] Grid grid() const noexcept { return {blocks}; }

  const RangeTask* tasks = nullptr;
  const TaskTile* tiles = nullptr;
  int64_t blocks = 0;
  const RowSource* sources = nullptr;
  Tags tags = {};
  int64_t* results = nullptr;
};

/// A tile with many bytes is split into parts, so that long rows keep many blocks busy.
struct RangePart {
  TaskTile tile;
  /// The number of elements in the task's earlier tiles.
  int64_t elements_before = 0;
  /// The part's first byte, counted from the start of its tile.
  int64_t begin = 0;
};

struct CopyRangesArgs {
  /// A block keeps the start and the end of each row in shared memory.
  [[nodiscard]] Grid grid() const noexcept { return {blocks, 16 * RangeTask::tile_rows}; }

  const RangeTask* tasks = nullptr;
  const RangePart* parts = nullptr;
  int64_t blocks = 0;
  int64_t part_bytes = 0;
  const RowSource* sources = nullptr;
  Tags tags = {};
};

}  // namespace nock::detail
