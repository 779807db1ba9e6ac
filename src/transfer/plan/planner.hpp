/// The walk behind `plan_copy`. Each family of layouts has a file of its own.
#pragma once

#include <string>

#include "transfer/plan/plan.hpp"
#include "types/invalid.hpp"

namespace nock::detail {

/// A run of rows of one source array. `first` includes the array's own offset.
struct Segment {
  const Array* array;
  int64_t first;
  int64_t length;

  static Segment whole(const Array& array) noexcept { return {&array, array.offset, array.length}; }
  [[nodiscard]] bool is_whole() const noexcept {
    return first == array->offset && length == array->length;
  }
  /// Returns the elements of a child from `begin` up to `end`.
  [[nodiscard]] Segment child(std::size_t index, int64_t begin, int64_t end) const noexcept {
    const Array& child = array->children[index];
    return {&child, child.offset + (begin == end ? 0 : begin), end - begin};
  }
  [[nodiscard]] const Buffer& buffer(std::size_t index) const noexcept {
    return array->buffers[index];
  }
};

/// One output array, and the rows that make it.
struct Node {
  const Field& from;
  const Field& to;
  std::span<const Segment> segments;
  Array& out;
  const Path& path;
};

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] int64_t size() const noexcept { return end - begin; }
};

/// Says which rows of a segment are valid.
struct Validity {
  const std::byte* bits = nullptr;
  int64_t first = 0;

  bool operator[](int64_t row) const noexcept { return !bits || load_bit(bits, first + row); }
};

/// Walks the tree once, and collects the copy operations and the position of each output buffer.
class Planner {
 public:
  Planner(PlanSource& source, const PlanOptions& options) : source_(source), options_(options) {}

  Plan run(const FieldPtr& field, std::span<const Segment> segments, Array& out);

  void plan(const Node& node);
  void plan_child(const Node& parent, std::size_t index, std::span<const Segment> segments);
  void plan_dictionary_values(const Node& parent, std::span<const Segment> segments);

  /// Makes the buffer `out` from the copy operations that `emit_ops` emits.
  template <class Emit>
  void emit_buffer(Buffer& out, const Emit& emit_ops) {
    const int64_t begin = end_;
    emit_ops();
    close_buffer(out, begin, end_ - begin);
  }
  void emit(CopyOp op);
  void emit_copy(const std::byte* from, int64_t bytes) { emit({.source = from, .size = bytes}); }
  void emit_fill(int64_t byte, int64_t bytes) {
    emit({.kind = CopyKind::fill, .delta = byte, .size = bytes});
  }
  /// Emits `count` integers, each increased by `delta` and capped at `limit`.
  void emit_shifted(const std::byte* from, int from_width, int to_width, int64_t count,
                    int64_t delta, int64_t limit);

  /// Plans buffer `index` of the node as a plain copy of `width` bytes for each row.
  void plan_values(const Node& node, std::size_t index, int64_t width);
  /// Returns the width that the node's integers need to hold `largest`. Widens the type if that is
  /// needed and allowed, and throws `Unsupported` if it is not allowed.
  int integer_width(const Field& to, const Path& path, int64_t largest, const char* what);

  /// Returns a host view of `width` bytes for each row of the segment, and of `extra` more entries.
  const std::byte* read_rows(const Segment& segment, std::size_t buffer, int64_t width,
                             int64_t extra = 0);
  Validity read_validity(const Segment& segment);
  PlanSource& source() noexcept { return source_; }
  [[nodiscard]] const PlanOptions& options() const noexcept { return options_; }

 private:
  struct Widening {
    std::vector<int64_t> steps;
    std::string format;
  };

  bool try_share_or_copy_packed(const Node& node);
  void plan_packed(const Node& node);
  void emit_packed(const Buffer& from, Buffer& out);
  void close_buffer(Buffer& out, int64_t begin, int64_t size);

  PlanSource& source_;
  const PlanOptions& options_;
  Plan plan_;
  int64_t end_ = 0;
  int64_t block_begin_ = 0;
  /// The block that the last operation copies from, if it copies a packed buffer.
  const Allocation* last_packed_owner_ = nullptr;
  std::vector<Widening> widenings_;
};

/// Adds two sizes of the node at `path`. Throws `InvalidArray` on overflow.
int64_t checked_sum(int64_t left, int64_t right, const Path& path);

/// Returns whether copying `spanned` units to get `own` of them is better than picking those out.
constexpr bool is_dense(int64_t spanned, int64_t own) noexcept {
  return spanned - own <= (own / 8) + 64;
}

// bitmaps.cpp
void plan_validity(Planner& planner, const Node& node);
void plan_bits(Planner& planner, const Node& node, std::size_t buffer);
// offsets.cpp
// Returns the range that a segment's offsets span, checked against its bytes or its child. The
// segment must have rows.
Range read_offset_range(PlanSource& source, const Layout& layout, const Segment& segment,
                        const Path& path);
std::vector<Range> offset_ranges(Planner& planner, const Node& node);
void plan_offsets(Planner& planner, const Node& node, std::span<const Range> ranges);
// Plans the offsets of a fixed-size list that becomes a list. Its null rows keep their elements.
void plan_even_offsets(Planner& planner, const Node& node);
void plan_binary(Planner& planner, const Node& node);
// view_usage.cpp
// Returns the sizes of a view array's data buffers, reading them from the device if they lie there.
std::vector<int64_t> data_buffer_sizes(PlanSource& source, const Array& array, const Path& path);
// views.cpp
void plan_views(Planner& planner, const Node& node);
// lists.cpp
void plan_list(Planner& planner, const Node& node);
// nested.cpp
// Plans children that have `per_row` elements for each row of their parent.
void plan_parallel_children(Planner& planner, const Node& node, int64_t per_row);
void plan_dense_union(Planner& planner, const Node& node);
void plan_run_ends(Planner& planner, const Node& node);
// dictionary.cpp
void plan_dictionary(Planner& planner, const Node& node);

}  // namespace nock::detail
