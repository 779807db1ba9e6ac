#include "memory/checked/patterns.hpp"

#include <algorithm>

namespace nock::detail {
namespace {

constexpr int64_t tile_bytes = 256 * kib;

Pool& table_pool(Backend& backend) {
  return Pool::of(backend, backend.is_asynchronous() ? Space::pinned : Space::pageable);
}

int64_t tiles_of(std::span<const ByteRange> ranges) noexcept {
  int64_t tiles = 0;
  for (const ByteRange& each : ranges) tiles += ceil_div(each.bytes, tile_bytes);
  return tiles;
}

KeepAlive& start_work(Scratch& scratch, std::span<const ByteRange> ranges) {
  KeepAlive& work = scratch.keep_alive();
  for (const ByteRange& each : ranges) work.add(each.owner);
  return work;
}

}  // namespace

void await_uncounted(const RecordedEvent& event) {
  HostWait wait{"checked memory to be filled or inspected"};
  wait.leave_uncounted();
  event.synchronize(wait);
}

void fill(Backend& backend, std::span<const ByteRange> ranges) {
  const int64_t tiles = tiles_of(ranges);
  if (tiles == 0) return;
  Scratch scratch{table_pool(backend)};
  const auto table = scratch.take<CopyOp>(tiles);
  std::byte* origin = ranges.front().begin;
  auto op = table.begin();
  for (const ByteRange& each : ranges) {
    for (int64_t at = 0; at < each.bytes; at += tile_bytes) {
      *op++ = {.kind = CopyKind::fill,
               .delta = each.pattern.value_or(0),
               .at = (each.begin - origin) + at,
               .size = std::min(tile_bytes, each.bytes - at)};
    }
  }
  const BoundStream stream = BoundStream::after(nullptr, backend, {});
  KeepAlive& work = start_work(scratch, ranges);
  backend.kernels()->run_copy_ops(table.data(), tiles, origin, stream.handle);
  await_uncounted(*stream.record());
  work.ends_with(nullptr);
}

PatternCheck::PatternCheck(const BoundStream& stream, std::span<const ByteRange> ranges)
    : scratch_(table_pool(*stream.backend)) {
  const int64_t tiles = tiles_of(ranges);
  const auto table = scratch_.take<Check>(tiles);
  results_ = scratch_.take<CheckResult>(tiles);
  std::size_t used = 0;
  for (const ByteRange& each : ranges) {
    for (int64_t at = 0; at < each.bytes; at += tile_bytes) {
      table[used++] = {.kind = each.pattern ? CheckKind::pattern : CheckKind::checksum,
                       .values = each.begin,
                       .floor = each.pattern.value_or(0),
                       .begin = at,
                       .end = std::min(each.bytes, at + tile_bytes)};
    }
    ends_.push_back(used);
  }
  KeepAlive& work = start_work(scratch_, ranges);
  stream.backend->kernels()->run_checks(table.data(), tiles, results_.data(), stream.handle);
  event_ = stream.record();
  work.ends_with(event_);
}

CheckResult PatternCheck::result(std::size_t range) const noexcept {
  CheckResult all;
  for (std::size_t i = range == 0 ? 0 : ends_[range - 1]; i < ends_[range]; ++i) {
    all.merge(results_[i]);
  }
  return all;
}

}  // namespace nock::detail
