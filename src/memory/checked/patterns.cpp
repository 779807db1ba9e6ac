#include "memory/checked/patterns.hpp"

#include <algorithm>

namespace nock::detail {
namespace {

constexpr int64_t tile_bytes = 256 * kib;

Pool& table_pool(Backend& backend) {
  return Pool::of(backend, backend.is_asynchronous() ? Space::pinned : Space::pageable);
}

int64_t tiles_of(std::span<const Stretch> stretches) noexcept {
  int64_t tiles = 0;
  for (const Stretch& each : stretches) tiles += ceil_div(each.bytes, tile_bytes);
  return tiles;
}

InFlight& start_work(Scratch& scratch, std::span<const Stretch> stretches) {
  InFlight& work = scratch.in_flight();
  for (const Stretch& each : stretches) work.add(each.owner);
  return work;
}

}  // namespace

void await_uncounted(const RecordedEvent& fence) {
  HostWait wait{"checked memory to be filled or inspected"};
  wait.leave_uncounted();
  fence.synchronize(wait);
}

void fill(Backend& backend, std::span<const Stretch> stretches) {
  const int64_t tiles = tiles_of(stretches);
  if (tiles == 0) return;
  Scratch scratch{table_pool(backend)};
  const auto table = scratch.take<Piece>(tiles);
  std::byte* origin = stretches.front().begin;
  auto piece = table.begin();
  for (const Stretch& each : stretches) {
    for (int64_t at = 0; at < each.bytes; at += tile_bytes) {
      *piece++ = {.op = Op::fill,
                  .delta = each.pattern.value_or(0),
                  .at = (each.begin - origin) + at,
                  .size = std::min(tile_bytes, each.bytes - at)};
    }
  }
  const Queue queue = Queue::after(nullptr, backend, {});
  InFlight& work = start_work(scratch, stretches);
  backend.kernels()->run_pieces(table.data(), tiles, origin, queue.handle);
  await_uncounted(*queue.record());
  work.ends_with(nullptr);
}

Scan::Scan(const Queue& queue, std::span<const Stretch> stretches)
    : scratch_(table_pool(*queue.backend)) {
  const int64_t tiles = tiles_of(stretches);
  const auto table = scratch_.take<Rule>(tiles);
  findings_ = scratch_.take<Finding>(tiles);
  std::size_t used = 0;
  for (const Stretch& each : stretches) {
    for (int64_t at = 0; at < each.bytes; at += tile_bytes) {
      table[used++] = {.check = each.pattern ? Check::pattern : Check::checksum,
                       .values = each.begin,
                       .floor = each.pattern.value_or(0),
                       .begin = at,
                       .end = std::min(each.bytes, at + tile_bytes)};
    }
    ends_.push_back(used);
  }
  InFlight& work = start_work(scratch_, stretches);
  queue.backend->kernels()->run_rules(table.data(), tiles, findings_.data(), queue.handle);
  event_ = queue.record();
  work.ends_with(event_);
}

Finding Scan::result(std::size_t stretch) const noexcept {
  Finding all;
  for (std::size_t i = stretch == 0 ? 0 : ends_[stretch - 1]; i < ends_[stretch]; ++i) {
    all.merge(findings_[i]);
  }
  return all;
}

}  // namespace nock::detail
