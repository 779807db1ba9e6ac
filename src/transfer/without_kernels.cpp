#include "transfer/without_kernels.hpp"

#include <algorithm>

#include "kernels/copy_body.hpp"
#include "types/element.hpp"

namespace nock::detail {
namespace {

/// Reading a gap this long costs less than another read.
constexpr std::uintptr_t widest_gap = 64 * kib;

const std::byte* fetch(PlanSource& source, const std::byte* address, int64_t bytes) {
  if (bytes == 0 || source.scratch().holds(address)) return address;
  return source.read({address, bytes}, 0, bytes);
}

/// Copies the values of a `CopyKind::gather` to the host, and returns the table of their new
/// addresses. Neighbours are read together.
const std::byte* fetch_rows(const CopyOp& op, PlanSource& source, Backend* backend) {
  struct Row {
    std::uintptr_t begin;
    std::uintptr_t end;
    int64_t index;
  };
  const auto address_of = [&](const Row& row) {
    return load<const std::byte*>(op.source, row.index);
  };
  std::vector<Row> rows;
  for (int64_t i = 0, before = 0; i < op.limit; ++i) {
    const auto end = load<int64_t>(op.table, i);
    const auto address = load<std::uintptr_t>(op.source, i);
    if (end > before) rows.push_back({address, address + (end - before), i});
    before = end;
  }
  std::ranges::sort(rows, {}, &Row::begin);

  const auto on_host = source.scratch().take<const std::byte*>(op.limit);
  for (auto first = rows.begin(), last = first; first != rows.end(); first = last) {
    const std::uintptr_t limit =
        backend ? reinterpret_cast<std::uintptr_t>(backend->locate(address_of(*first)).end)
                : UINTPTR_MAX;
    std::uintptr_t end = first->end;
    for (++last; last != rows.end() && last->begin <= end + widest_gap && last->end <= limit;
         ++last) {
      end = std::max(end, last->end);
    }
    const std::byte* copy =
        fetch(source, address_of(*first), static_cast<int64_t>(end - first->begin));
    for (auto row = first; row != last; ++row)
      on_host[row->index] = copy + (row->begin - first->begin);
  }
  return std::as_bytes(on_host).data();
}

}  // namespace

CopyOp with_inputs_on_host(CopyOp op, PlanSource& source, Backend* backend) {
  op.source = op.kind == CopyKind::gather ? fetch_rows(op, source, backend)
                                          : fetch(source, op.source, source_bytes(op));
  if (op.kind == CopyKind::make_views) op.table = fetch(source, op.table, op.limit);
  if (op.kind == CopyKind::union_offsets) op.selector = fetch(source, op.selector, op.size / 4);
  return op;
}

bool reduce_to_copies(std::span<CopyOp> ops, PlanSource& source, Backend& backend) {
  bool has_read = false;
  for (CopyOp& op : ops) {
    if (op.kind == CopyKind::copy) continue;
    std::byte* made = source.scratch().take<std::byte>(op.size).data();
    run_copy_op(with_inputs_on_host(op, source, &backend), made);
    has_read = has_read || op.kind != CopyKind::fill;
    op = {.source = made, .at = op.at, .size = op.size};
  }
  return has_read;
}

}  // namespace nock::detail
