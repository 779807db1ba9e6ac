/// Plans the copy of structs, fixed-size lists, unions and run-end encoded arrays.
#include <algorithm>

#include "transfer/plan/planner.hpp"

namespace nock::detail {
namespace {

constexpr std::size_t type_id_count = 128;

/// Returns the part of each child that a segment of a dense union uses.
std::vector<Range> used_by_union(Planner& planner, const Node& node, const Segment& segment) {
  const auto& type_ids = node.from.layout.type_ids;
  std::array<int, 256> child_of{};
  child_of.fill(-1);
  for (std::size_t child = 0; child < type_ids.size(); ++child) {
    child_of.at(static_cast<std::uint8_t>(type_ids[child])) = static_cast<int>(child);
  }
  const std::byte* ids = planner.read_rows(segment, 0, 1);
  const std::byte* offsets = planner.read_rows(segment, 1, 4);
  std::vector<Range> used(type_ids.size());
  for (int64_t row = 0; row < segment.length; ++row) {
    const int found = child_of[load<std::uint8_t>(ids, row)];
    if (found < 0) invalid(node.path, "type id ", load<std::int8_t>(ids, row), " names no child");
    const auto child = static_cast<std::size_t>(found);
    const int64_t offset = load<std::int32_t>(offsets, row);
    if (offset < 0 || offset >= segment.array->children[child].length) {
      invalid(node.path, "the union offset ", offset, " lies outside its child ",
              quote(node.from.children[child].name));
    }
    Range& range = used[child];
    range = {range.size() == 0 ? offset : std::min(range.begin, offset),
             std::max(range.end, offset + 1)};
  }
  return used;
}

/// Returns the runs that a segment of a run-end encoded array touches.
Range used_runs(Planner& planner, const Node& node, const Segment& segment) {
  if (segment.length == 0) return {};
  const Array& run_ends = segment.array->children[0];
  if (segment.array->packed && segment.is_whole()) return {0, run_ends.length};
  const int width = node.from.children[0].layout.width;
  const auto run_of = [&](int64_t row) {
    return first_above(row, run_ends.length, [&](int64_t run) {
      const int64_t at = (run_ends.offset + run) * width;
      return load_integer(planner.source().read(run_ends.buffers[1], at, width), 0, width);
    });
  };
  const int64_t last_row = segment.first + segment.length - 1;
  const Range runs{run_of(segment.first), run_of(last_row) + 1};
  if (runs.end > run_ends.length || runs.size() <= 0) {
    invalid(node.path, "run ends must increase, and reach past row ", last_row);
  }
  return runs;
}

}  // namespace

void plan_parallel_children(Planner& planner, const Node& node, int64_t per_row) {
  std::vector<Segment> elements(node.segments.size());
  for (std::size_t child = 0; child < node.out.children.size(); ++child) {
    std::ranges::transform(node.segments, elements.begin(), [&](const Segment& segment) {
      return segment.child(child, segment.first * per_row,
                           (segment.first + segment.length) * per_row);
    });
    planner.plan_child(node, child, elements);
  }
}

void plan_dense_union(Planner& planner, const Node& node) {
  const auto& type_ids = node.from.layout.type_ids;
  std::vector<std::vector<Segment>> elements(type_ids.size());
  std::vector<int64_t> lengths(type_ids.size());
  planner.plan_values(node, 0, 1);
  planner.emit_buffer(node.out.buffers[1], [&] {
    for (const Segment& segment : node.segments) {
      const std::vector<Range> used = used_by_union(planner, node, segment);
      const auto deltas = planner.source().scratch().take<int64_t>(type_id_count);
      for (std::size_t child = 0; child < used.size(); ++child) {
        deltas[static_cast<std::uint8_t>(type_ids[child])] = lengths[child] - used[child].begin;
        lengths[child] += used[child].size();
        planner.integer_width(node.to, node.path, lengths[child] - 1, "offsets");
        elements[child].push_back(segment.child(child, used[child].begin, used[child].end));
      }
      if (segment.length == 0) continue;
      planner.emit({.kind = CopyKind::union_offsets,
                    .from_width = 4,
                    .to_width = 4,
                    .source = segment.buffer(1).data + (segment.first * 4),
                    .table = std::as_bytes(deltas).data(),
                    .selector = segment.buffer(0).data + segment.first,
                    .size = segment.length * 4});
    }
  });
  for (std::size_t child = 0; child < elements.size(); ++child) {
    planner.plan_child(node, child, elements[child]);
  }
}

void plan_run_ends(Planner& planner, const Node& node) {
  const int from_width = node.from.children[0].layout.width;
  const int to_width = planner.integer_width(node.to.children[0], node.path.child(node.from, 0),
                                             node.out.length, "run ends");
  Array& run_ends = node.out.children[0];
  run_ends.packed = true;
  std::vector<Segment> values;
  planner.emit_buffer(run_ends.buffers[1], [&] {
    int64_t base = 0;
    for (const Segment& segment : node.segments) {
      const Range runs = used_runs(planner, node, segment);
      values.push_back(segment.child(1, runs.begin, runs.end));
      if (runs.size() == 0) continue;
      const Segment ends = segment.child(0, runs.begin, runs.end);
      // The limit cuts the last run short at the end of the segment.
      planner.emit_shifted(ends.buffer(1).data + (ends.first * from_width), from_width, to_width,
                           ends.length, base - segment.first, base + segment.length);
      base += segment.length;
      run_ends.length += ends.length;
    }
  });
  planner.plan_child(node, 1, values);
}

}  // namespace nock::detail
