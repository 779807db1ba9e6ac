/// Plans a copy of rows in another order. A flat column takes one copy operation, and any other
/// column a segment for each row.
#include <algorithm>

#include "base/job.hpp"
#include "transfer/plan/planner.hpp"
#include "types/bitmap.hpp"

namespace nock::detail {
namespace {

/// Makes `out` from the bits at `rows`, and returns how many of them are set.
int64_t take_bits(Planner& planner, const Segment& from, std::size_t buffer,
                  std::span<const int64_t> rows, Buffer& out) {
  constexpr int64_t task_rows = 4096;
  const int64_t count = std::ssize(rows);
  const auto bytes = planner.source().scratch().take<std::byte>(ceil_div(count, 8));
  const std::byte* bits = from.buffer(buffer).data;
  parallel_for(ceil_div(count, task_rows), [&](int64_t task) {
    for (int64_t at = task * task_rows; at < std::min(count, (task + 1) * task_rows); at += 8) {
      unsigned byte = 0;
      for (int64_t k = 0; k < std::min<int64_t>(8, count - at); ++k) {
        byte |= static_cast<unsigned>(load_bit(bits, from.first + rows[at + k])) << k;
      }
      bytes[at / 8] = static_cast<std::byte>(byte);
    }
  });
  planner.emit_buffer(out, [&] { planner.emit_copy(bytes.data(), std::ssize(bytes)); });
  return count_set_bits(bytes.data(), 0, count);
}

bool is_flat(const Field& field) noexcept {
  const Layout& layout = field.layout;
  if (layout.kind == Kind::boolean || layout.kind == Kind::structure) return true;
  return layout.kind == Kind::fixed && !field.dictionary &&
         (layout.width == 1 || layout.width == 2 || layout.width == 4 || layout.width == 8);
}

}  // namespace

void plan_take(Planner& planner, const Node& node, std::span<const int64_t> rows) {
  const Segment& from = node.segments.front();
  const int64_t count = std::ssize(rows);
  if (!is_flat(node.from)) {
    std::vector<Segment> segments(rows.size());
    std::ranges::transform(rows, segments.begin(),
                           [&](int64_t row) { return Segment{from.array, from.first + row, 1}; });
    return planner.plan({node.from, node.to, segments, node.out, node.path});
  }
  node.out.length = count;
  node.out.packed = true;
  if (from.array->null_count.get() != 0) {
    node.out.null_count = count - take_bits(planner, from, 0, rows, node.out.buffers[0]);
  }
  if (node.from.layout.kind == Kind::boolean)
    take_bits(planner, from, 1, rows, node.out.buffers[1]);
  if (node.from.layout.kind == Kind::fixed) {
    const auto width = static_cast<std::uint8_t>(node.from.layout.width);
    planner.emit_buffer(node.out.buffers[1], [&] {
      planner.emit({.kind = CopyKind::take,
                    .to_width = width,
                    .source = from.buffer(1).data + (from.first * width),
                    .table = std::as_bytes(rows).data(),
                    .size = count * width});
    });
  }
  node.out.children.resize(node.from.children.size());
  for (std::size_t i = 0; i < node.out.children.size(); ++i) {
    const Segment child = from.child(i, from.first, from.first + from.length);
    plan_take(planner,
              {node.from.children[i],
               node.to.children[i],
               {&child, 1},
               node.out.children[i],
               node.path.child(node.from, i)},
              rows);
  }
}

}  // namespace nock::detail
