#include "transfer/staged.hpp"

#include <bit>
#include <cstring>
#include <deque>
#include <thread>

#include "base/job.hpp"

namespace nock::detail {
namespace {

constexpr int64_t task_bytes = Ring::granule;
/// An upload's first copy is small, to start the link early. Later ones grow, to keep it full.
constexpr int64_t least_run = 256 * kib;
constexpr int64_t most_upload_run = Ring::capacity / 4;
constexpr int64_t most_download_run = 2 * mib;
/// Streaming stores are limited by memory bandwidth. In a long upload the workers run a whole
/// ring ahead of the copy engine, which then finds cached stores in the shared cache.
constexpr int64_t most_streamed = 2 * Ring::capacity;

void send(const Output& output, int64_t begin, int64_t end, const std::byte* from, Ring& ring) {
  output.for_each_part(begin, end, [&](int64_t first, int64_t last, std::byte* to) {
    ring.queue().backend->copy(to, from + (first - begin), last - first, ring.queue().handle);
  });
}

}  // namespace

FencePtr staged_upload(std::span<const Piece> pieces, const Output& output, Ring& ring) {
  const int64_t total = output.bytes();
  const int64_t base = ring.head();
  const Stores stores = total <= most_streamed ? Stores::streaming : Stores::cached;
  Job job{ceil_div(total, task_bytes), [&](int64_t task) {
            const int64_t begin = task * task_bytes;
            pack_on_host(pieces, begin, std::min(total, begin + task_bytes), ring.at(base + begin),
                         stores);
          }};
  HostWait wait{"the copy engine to drain the staging ring"};
  FencePtr last;
  for (int64_t sent = 0; sent < total;) {
    while (ring.writable_end() - base < total && ring.reclaim()) wait.progress();
    const int64_t writable = ring.writable_end() - base;
    job.open(writable / task_bytes);

    const int64_t packed = std::min(total, job.finished() * task_bytes);
    const int64_t ring_end = round_up(base + sent + 1, Ring::capacity) - base;
    const int64_t limit = std::min({total, ring_end, sent + most_upload_run});
    if (packed >= std::min(limit, sent + std::max(least_run, sent / 2))) {
      const int64_t end = std::min(packed, limit);
      send(output, sent, end, ring.at(base + sent), ring);
      last = ring.advance_to(base + end);
      sent = end;
    } else if (!job.help()) {
      packed < writable ? std::this_thread::yield() : wait.pause();
    }
  }
  return last;
}

void staged_download(std::span<const Piece> pieces, const Output& output, Ring& ring,
                     Scratch& scratch, HostWait& wait) {
  // The ring's earlier uploads precede this on its stream, so all of it is free to use.
  const int64_t total = output.bytes();
  const auto sixteenth =
      static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(total / 16)));
  const int64_t run = std::clamp(sixteenth, least_run, most_download_run);
  Job job{ceil_div(total, task_bytes), [&](int64_t task) {
            const int64_t begin = task * task_bytes;
            output.for_each_part(begin, std::min(total, begin + task_bytes),
                                 [&](int64_t first, int64_t last, std::byte* to) {
                                   std::memcpy(to, ring.at(first),
                                               static_cast<std::size_t>(last - first));
                                 });
          }};
  std::deque<FencePtr> on_the_way;
  int64_t requested = 0;
  int64_t arrived = 0;
  for (int64_t drained = 0; drained < total; drained = job.finished() * task_bytes) {
    const int64_t end = std::min(total, requested + run);
    const bool may_request = requested < total && end <= drained + Ring::capacity;
    if (may_request) {
      pack_on_device(pieces, requested, end, ring.at(requested), ring.queue(), scratch);
      on_the_way.push_back(ring.queue().record());
      requested = end;
    }
    if (!on_the_way.empty() && on_the_way.front()->done()) {
      on_the_way.pop_front();
      arrived += run;
      job.open(arrived / task_bytes);
      wait.progress();
    } else if (!may_request && !job.help()) {
      on_the_way.empty() ? std::this_thread::yield() : wait.pause();
    }
  }
}

}  // namespace nock::detail
