/// Plans the copy of offsets, and of the strings and binaries that use them.
#include "transfer/plan/planner.hpp"

namespace nock::detail {
namespace {

int64_t elements_available(const Layout& layout, const Array& array) noexcept {
  return layout.kind == Kind::list ? array.children[0].length : array.buffers[2].size;
}

}  // namespace

Range read_offset_range(PlanSource& source, const Layout& layout, const Segment& segment,
                        const Path& path) {
  const auto offset_at = [&](int64_t row) {
    return load_integer(source.read(segment.buffer(1), row * layout.width, layout.width), 0,
                        layout.width);
  };
  const Range range{offset_at(segment.first), offset_at(segment.first + segment.length)};
  if (range.begin < 0 || range.end < range.begin) {
    invalid(path, "offsets must not be negative or decrease, but go from ", range.begin, " to ",
            range.end);
  }
  const int64_t available = elements_available(layout, *segment.array);
  if (range.size() > 0 && range.end > available) {
    invalid(path, "offsets reach ", range.end, ", but the ",
            layout.kind == Kind::list ? "child's length is " : "data buffer's size is at most ",
            available);
  }
  return range;
}

std::vector<Range> offset_ranges(Planner& planner, const Node& node) {
  std::vector<Range> ranges;
  ranges.reserve(node.segments.size());
  for (const Segment& segment : node.segments) {
    if (segment.length == 0) {
      ranges.emplace_back();
    } else if (segment.array->packed && segment.is_whole()) {
      ranges.push_back({0, elements_available(node.from.layout, *segment.array)});
    } else {
      ranges.push_back(read_offset_range(planner.source(), node.from.layout, segment, node.path));
    }
  }
  return ranges;
}

void plan_offsets(Planner& planner, const Node& node, std::span<const Range> ranges) {
  int64_t total = 0;
  for (const Range& range : ranges) total = checked_sum(total, range.size(), node.path);
  const int from_width = node.from.layout.width;
  const int to_width = planner.integer_width(node.to, node.path, total, "offsets");

  planner.emit_buffer(node.out.buffers[1], [&] {
    if (node.out.length == 0) return planner.emit_fill(0, to_width);
    int64_t base = 0;
    int64_t rows_left = node.out.length;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      const Segment& segment = node.segments[i];
      if (segment.length == 0) continue;
      rows_left -= segment.length;
      const int64_t count = segment.length + (rows_left == 0 ? 1 : 0);
      const std::byte* from = segment.buffer(1).data + (segment.first * from_width);
      const int64_t delta = base - ranges[i].begin;
      base += ranges[i].size();
      if (delta == 0 && from_width == to_width) {
        planner.emit_copy(from, count * to_width);
      } else {
        planner.emit_shifted(from, from_width, to_width, count, delta, base);
      }
    }
  });
}

void plan_even_offsets(Planner& planner, const Node& node) {
  const int64_t per_row = node.from.layout.width;
  const int64_t total = saturating_product(node.out.length, per_row);
  const int width = planner.integer_width(node.to, node.path, total, "offsets");
  // Every run of offsets is the first run plus a constant, so one short table makes them all.
  const int64_t count = node.out.length + 1;
  const int64_t run = std::min<int64_t>(count, 8192);
  const auto table = planner.source().scratch().take<std::byte>(run * width);
  for (int64_t i = 0; i < run; ++i) store_integer(table.data(), i, width, i * per_row);
  planner.emit_buffer(node.out.buffers[1], [&] {
    for (int64_t at = 0; at < count; at += run) {
      planner.emit_shifted(table.data(), width, width, std::min(run, count - at), at * per_row,
                           total);
    }
  });
}

void plan_binary(Planner& planner, const Node& node) {
  const std::vector<Range> ranges = offset_ranges(planner, node);
  plan_offsets(planner, node, ranges);
  planner.emit_buffer(node.out.buffers[2], [&] {
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      if (ranges[i].size() == 0) continue;
      planner.emit_copy(node.segments[i].buffer(2).data + ranges[i].begin, ranges[i].size());
    }
  });
}

}  // namespace nock::detail
