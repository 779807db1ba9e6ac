/// Plans the copy of lists and list views, and the conversion between them.
#include <algorithm>

#include "transfer/plan/planner.hpp"

namespace nock::detail {
namespace {

/// Reads, on the host, which child elements each row of a list or list view has.
class Rows {
 public:
  Rows(Planner& planner, const Node& node, const Segment& segment)
      : path_(&node.path),
        width_(node.from.layout.width),
        child_length_(segment.array->children[0].length),
        is_view_(node.from.layout.kind == Kind::list_view),
        offsets_(planner.read_rows(segment, 1, width_, is_view_ ? 0 : 1)),
        sizes_(is_view_ ? planner.read_rows(segment, 2, width_) : nullptr) {}

  Range operator[](int64_t row) const {
    const int64_t begin = load_integer(offsets_, row, width_);
    const int64_t other =
        load_integer(is_view_ ? sizes_ : offsets_, row + (is_view_ ? 0 : 1), width_);
    if (other == (is_view_ ? 0 : begin)) return {};
    if (begin < 0 || other < (is_view_ ? 0 : begin) ||
        other > child_length_ - (is_view_ ? begin : 0)) {
      invalid(*path_, "the list that starts at ", begin, " lies outside the child's ",
              child_length_, " elements");
    }
    return {begin, is_view_ ? begin + other : other};
  }

 private:
  const Path* path_;
  int width_;
  int64_t child_length_;
  bool is_view_;
  const std::byte* offsets_;
  const std::byte* sizes_;
};

void plan_child_ranges(Planner& planner, const Node& node, std::span<const Range> ranges) {
  std::vector<Segment> elements;
  elements.reserve(ranges.size());
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    elements.push_back(node.segments[i].child(0, ranges[i].begin, ranges[i].end));
  }
  planner.plan_child(node, 0, elements);
}

/// Plans a copy of the span of the child that each segment's views touch. Returns false, and plans
/// nothing, if too much of that span is unused.
bool plan_dense_views(Planner& planner, const Node& node, std::span<const Rows> rows) {
  std::vector<Range> spans;
  int64_t spanned = 0;
  int64_t own = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Range span;
    for (int64_t row = 0; row < node.segments[i].length; ++row) {
      const Range range = rows[i][row];
      if (range.size() == 0) continue;
      span = span.size() == 0
                 ? range
                 : Range{std::min(span.begin, range.begin), std::max(span.end, range.end)};
      own += std::min(range.size(), size_limit - own);
    }
    spans.push_back(span);
    spanned = checked_sum(spanned, span.size(), node.path);
  }
  if (!is_dense(spanned, own)) return false;

  const int from_width = node.from.layout.width;
  const int to_width = planner.integer_width(node.to, node.path, spanned, "offsets");
  for (const std::size_t buffer : {1U, 2U}) {
    planner.emit_buffer(node.out.buffers[buffer], [&] {
      int64_t base = 0;
      for (std::size_t i = 0; i < spans.size(); ++i) {
        const Segment& segment = node.segments[i];
        if (segment.length == 0) continue;
        planner.emit_shifted(segment.buffer(buffer).data + (segment.first * from_width), from_width,
                             to_width, segment.length, buffer == 1 ? base - spans[i].begin : 0,
                             spanned);
        base += spans[i].size();
      }
    });
  }
  plan_child_ranges(planner, node, spans);
  return true;
}

/// Lays the rows' elements end to end, which suits lists and list views alike.
void plan_row_by_row(Planner& planner, const Node& node, std::span<const Rows> rows) {
  const bool to_view = node.to.layout.kind == Kind::list_view;
  const int64_t length = node.out.length;
  const auto offsets = planner.source().scratch().take<int64_t>(length + 1);
  const auto sizes = planner.source().scratch().take<int64_t>(to_view ? length : 0);
  std::vector<Segment> elements;
  std::size_t out = 0;
  offsets[0] = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Segment& segment = node.segments[i];
    const Validity valid = planner.read_validity(segment);
    elements.push_back(segment.child(0, 0, 0));
    for (int64_t row = 0; row < segment.length; ++row, ++out) {
      const Range range = valid[row] ? rows[i][row] : Range{};
      offsets[out + 1] = checked_sum(offsets[out], range.size(), node.path);
      if (to_view) sizes[out] = range.size();
      if (range.size() == 0) continue;
      const Segment next = segment.child(0, range.begin, range.end);
      Segment& last = elements.back();
      if (last.length == 0) {
        last = next;
      } else if (last.first + last.length == next.first) {
        last.length += next.length;
      } else {
        elements.push_back(next);
      }
    }
  }
  const int width = planner.integer_width(node.to, node.path, offsets[out], "offsets");
  const auto narrow = [&](Buffer& buffer, std::span<const int64_t> values) {
    planner.emit_buffer(buffer, [&] {
      planner.emit_shifted(std::as_bytes(values).data(), 8, width, std::ssize(values), 0,
                           offsets[out]);
    });
  };
  narrow(node.out.buffers[1], offsets.first(to_view ? out : out + 1));
  narrow(node.out.buffers[2], sizes);
  planner.plan_child(node, 0, elements);
}

}  // namespace

void plan_list(Planner& planner, const Node& node) {
  const Kind from = node.from.layout.kind;
  const Kind to = node.to.layout.kind;
  if (from == Kind::list && to == Kind::list) {
    const std::vector<Range> ranges = offset_ranges(planner, node);
    plan_offsets(planner, node, ranges);
    return plan_child_ranges(planner, node, ranges);
  }
  std::vector<Rows> rows;
  rows.reserve(node.segments.size());
  for (const Segment& segment : node.segments) rows.emplace_back(planner, node, segment);
  if (from != to || !plan_dense_views(planner, node, rows)) plan_row_by_row(planner, node, rows);
}

}  // namespace nock::detail
