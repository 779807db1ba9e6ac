#include "memory/checked/patterns.hpp"

#include <algorithm>

#include "kernels/copy.hpp"

namespace nock::detail {
namespace {

constexpr int64_t tile_bytes = 256 * kib;

int64_t tiles_of(std::span<const ByteRange> ranges) noexcept {
  int64_t tiles = 0;
  for (const ByteRange& each : ranges) tiles += ceil_div(each.bytes, tile_bytes);
  return tiles;
}

}  // namespace

void await_uncounted(const EventPtr& event) {
  if (!event) return;
  HostWait wait{"checked memory to be filled or inspected"};
  wait.leave_uncounted();
  event->synchronize(wait);
}

void fill(Backend& backend, std::span<const ByteRange> ranges) {
  const int64_t tiles = tiles_of(ranges);
  if (tiles == 0) return;
  Submission work{BoundStream::after(nullptr, backend, {})};
  const auto table = work.scratch().take<CopyOp>(tiles);
  std::byte* origin = ranges.front().begin;
  auto op = table.begin();
  for (const ByteRange& each : ranges) {
    work.keep(each.owner);
    for (int64_t at = 0; at < each.bytes; at += tile_bytes) {
      *op++ = {.kind = CopyKind::fill,
               .delta = each.pattern.value_or(0),
               .at = (each.begin - origin) + at,
               .size = std::min(tile_bytes, each.bytes - at)};
    }
  }
  work.launch(CopyArgs{table.data(), tiles, origin});
  await_uncounted(work.record());
  work.finish();
}

PatternCheck::PatternCheck(const BoundStream& stream, std::span<const ByteRange> ranges)
    : work_(stream) {
  const int64_t tiles = tiles_of(ranges);
  const auto table = work_.scratch().take<Check>(tiles);
  results_ = work_.scratch().take<CheckResult>(tiles);
  std::size_t used = 0;
  for (const ByteRange& each : ranges) {
    for (int64_t at = 0; at < each.bytes; at += tile_bytes) {
      table[used++] = {.kind = each.pattern ? CheckKind::pattern : CheckKind::checksum,
                       .values = each.begin,
                       .floor = each.pattern.value_or(0),
                       .begin = at,
                       .end = std::min(each.bytes, at + tile_bytes)};
    }
    work_.keep(each.owner);
    ends_.push_back(used);
  }
  work_.launch(CheckArgs{table.data(), tiles, results_.data()});
  event_ = work_.finish();
}

CheckResult PatternCheck::result(std::size_t range) const noexcept {
  CheckResult all;
  for (std::size_t i = range == 0 ? 0 : ends_[range - 1]; i < ends_[range]; ++i) {
    all.merge(results_[i]);
  }
  return all;
}

}  // namespace nock::detail
