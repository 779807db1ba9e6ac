/// Plans the copy of string and binary views, and their conversion to and from offsets.
#include <algorithm>
#include <limits>
#include <utility>

#include "transfer/plan/view_usage.hpp"

namespace nock::detail {
namespace {

constexpr int64_t max_view_offset = std::numeric_limits<std::int32_t>::max();

template <class T>
const std::byte* bytes_of(std::span<T> table) noexcept {
  return std::as_bytes(table).data();
}

/// The data buffers of the output. Small runs share one, since producers can have thousands.
class DataBuffers {
 public:
  /// Adds a run of bytes, and returns where it will start. With `alone`, it starts a new buffer.
  ViewMove add(const CopyOp& run, bool alone = false) {
    if (runs_.empty() || alone || size_ + run.size > Plan::block_limit) {
      runs_.emplace_back();
      size_ = 0;
    }
    runs_.back().push_back(run);
    size_ += run.size;
    return {static_cast<std::int32_t>(runs_.size() - 1),
            static_cast<std::int32_t>(size_ - run.size)};
  }

  void emit(Planner& planner, Array& out) const {
    out.data_buffers.resize(runs_.size());
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      planner.emit_buffer(out.data_buffers[i], [&] {
        for (const CopyOp& run : runs_[i]) planner.emit(run);
      });
    }
  }

 private:
  std::vector<std::vector<CopyOp>> runs_;
  int64_t size_ = 0;
};

/// Builds the tables of a `CopyKind::gather` over some of a segment's values.
class Gather {
 public:
  Gather(Planner& planner, const Segment& segment)
      : segment_(segment),
        addresses_(planner.source().scratch().take<const std::byte*>(segment.length)),
        ends_(planner.source().scratch().take<int64_t>(segment.length)) {}

  void add(int64_t row, const View& view) noexcept {
    const Array& array = *segment_.array;
    addresses_[end_] =
        view.length <= View::max_inline
            ? array.buffers[1].data + ((segment_.first + row) * 16) + View::inline_at
            : array.data_buffers[static_cast<std::size_t>(view.buffer)].data + view.offset;
    bytes_ += view.length;
    ends_[end_++] = bytes_;
  }
  [[nodiscard]] int64_t bytes() const noexcept { return bytes_; }

  /// Returns the copy operation for the values added since the last call.
  CopyOp take_op() noexcept {
    const CopyOp op{.kind = CopyKind::gather,
                    .source = bytes_of(addresses_.subspan(begin_)),
                    .table = bytes_of(ends_.subspan(begin_)),
                    .limit = static_cast<int64_t>(end_ - begin_),
                    .size = bytes_};
    begin_ = end_;
    bytes_ = 0;
    return op;
  }

 private:
  const Segment& segment_;
  std::span<const std::byte*> addresses_;
  std::span<int64_t> ends_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  int64_t bytes_ = 0;
};

/// Copies the used part of each data buffer, and redirects the views on the way.
void move_views(Planner& planner, const Segment& segment, std::span<const Range> used,
                DataBuffers& data) {
  const auto moves = planner.source().scratch().take<ViewMove>(std::ssize(used));
  bool unchanged = true;
  for (std::size_t i = 0; i < moves.size(); ++i) {
    moves[i] = {-1, 0};
    if (used[i].size() > 0) {
      const std::byte* first = segment.array->data_buffers[i].data + used[i].begin;
      moves[i] = data.add({.source = first, .size = used[i].size()});
      moves[i] = {moves[i].buffer, moves[i].delta - static_cast<std::int32_t>(used[i].begin),
                  used[i].begin, used[i].end};
    }
    const bool nulls_may_dangle =
        segment.buffer(0).data && used[i].size() != segment.array->data_buffers[i].size;
    unchanged =
        unchanged && std::cmp_equal(moves[i].buffer, i) && moves[i].delta == 0 && !nulls_may_dangle;
  }
  planner.emit({.kind = unchanged ? CopyKind::copy : CopyKind::move_views,
                .from_width = sizeof(View),
                .to_width = sizeof(View),
                .source = segment.buffer(1).data + (segment.first * 16),
                .table = bytes_of(moves),
                .limit = std::ssize(moves),
                .size = segment.length * 16});
}

/// Picks out values that are scattered over their buffers, as after a filter or a sort.
void compact_views(Planner& planner, const Segment& segment, const ViewUsage& scan,
                   DataBuffers& data) {
  const auto views = planner.source().scratch().take<View>(segment.length);
  Gather gather{planner, segment};
  std::size_t unplaced = 0;
  const auto place_up_to = [&](std::size_t end) {
    if (gather.bytes() == 0) return;
    const ViewMove move = data.add(gather.take_op());
    for (View& view : views.subspan(unplaced, end - unplaced)) {
      if (view.length <= View::max_inline) continue;
      view.buffer = move.buffer;
      view.offset += move.delta;
    }
    unplaced = end;
  };
  for (std::size_t row = 0; row < views.size(); ++row) {
    const View view = scan[static_cast<int64_t>(row)];
    views[row] = view;
    if (view.length <= View::max_inline) continue;
    if (gather.bytes() + view.length > Plan::block_limit) place_up_to(row);
    views[row].offset = static_cast<std::int32_t>(gather.bytes());
    gather.add(static_cast<int64_t>(row), view);
  }
  place_up_to(views.size());
  planner.emit_copy(bytes_of(views), segment.length * 16);
}

void views_from_views(Planner& planner, const Node& node, const Segment& segment,
                      DataBuffers& data) {
  if (seems_to_use_all_data(planner, segment)) {
    std::vector<Range> all;
    all.reserve(segment.array->data_buffers.size());
    for (const Buffer& buffer : segment.array->data_buffers) all.push_back({0, buffer.size});
    return move_views(planner, segment, all, data);
  }
  const ViewUsage scan{planner, segment, node.path};
  int64_t spanned = 0;
  for (const Range& used : scan.used) spanned += used.size();
  if (is_dense(spanned, scan.own_bytes)) return move_views(planner, segment, scan.used, data);
  compact_views(planner, segment, scan, data);
}

void views_from_offsets(Planner& planner, const Node& node, const Segment& segment,
                        DataBuffers& data) {
  const Node alone{node.from, node.to, {&segment, 1}, node.out, node.path};
  const Range range = offset_ranges(planner, alone).front();
  if (range.size() > max_view_offset) {
    if (segment.length == 1) {
      throw Unsupported{str_cat(node.path.describe(), ": a value of ", size_text(range.size()),
                                " is too long for a view")};
    }
    const int64_t half = segment.length / 2;
    views_from_offsets(planner, node, {segment.array, segment.first, half}, data);
    return views_from_offsets(planner, node,
                              {segment.array, segment.first + half, segment.length - half}, data);
  }
  const int width = node.from.layout.width;
  const std::byte* bytes = range.size() > 0 ? segment.buffer(2).data + range.begin : nullptr;
  planner.emit(
      {.kind = CopyKind::make_views,
       .from_width = static_cast<std::uint8_t>(width),
       .to_width = sizeof(View),
       .buffer = bytes ? data.add({.source = bytes, .size = range.size()}, true).buffer : 0,
       .source = segment.buffer(1).data + (segment.first * width),
       .table = bytes,
       .delta = -range.begin,
       .limit = range.size(),
       .size = saturating_product(segment.length, sizeof(View))});
}

void offsets_from_views(Planner& planner, const Node& node) {
  std::vector<CopyOp> runs;
  int64_t total = 0;
  for (const Segment& segment : node.segments) {
    if (segment.length == 0) continue;
    const ViewUsage scan{planner, segment, node.path};
    Gather gather{planner, segment};
    for (int64_t row = 0; row < segment.length; ++row) gather.add(row, scan[row]);
    runs.push_back(gather.take_op());
    total = checked_sum(total, runs.back().size, node.path);
  }
  const int width = planner.integer_width(node.to, node.path, total, "offsets");
  planner.emit_buffer(node.out.buffers[1], [&] {
    planner.emit_fill(0, width);
    int64_t base = 0;
    for (const CopyOp& run : runs) {
      planner.emit_shifted(run.table, 8, width, run.limit, base, total);
      base += run.size;
    }
  });
  planner.emit_buffer(node.out.buffers[2], [&] {
    for (const CopyOp& run : runs) planner.emit(run);
  });
}

}  // namespace

void plan_views(Planner& planner, const Node& node) {
  if (node.to.layout.kind == Kind::binary) return offsets_from_views(planner, node);
  const auto convert =
      node.from.layout.kind == Kind::binary ? views_from_offsets : views_from_views;
  DataBuffers data;
  planner.emit_buffer(node.out.buffers[1], [&] {
    for (const Segment& segment : node.segments) {
      if (segment.length > 0) convert(planner, node, segment, data);
    }
  });
  data.emit(planner, node.out);
}

}  // namespace nock::detail
