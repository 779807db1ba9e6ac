#include "transfer/staged.hpp"

#include <bit>
#include <deque>
#include <thread>

#include "base/job.hpp"
#include "base/thread_pool.hpp"

namespace nock::detail {
namespace {

constexpr int64_t task_bytes = StagingRing::granule;
/// An upload's first copy is small, to start the link early. Later ones grow, to keep it full.
constexpr int64_t least_run = 256 * kib;
constexpr int64_t most_upload_run = StagingRing::capacity / 4;
constexpr int64_t most_download_run = 2 * mib;

constexpr int64_t long_copy = 2 * StagingRing::capacity;

/// Streaming stores are the faster for each thread, but together reach only 40 GB/s. On a long
/// copy, this many threads do better through the cache.
bool has_many_threads() { return job_threads() >= 8; }

void send(const Output& output, int64_t begin, int64_t end, const std::byte* from,
          StagingRing& ring) {
  output.for_each_part(begin, end, [&](int64_t first, int64_t last, std::byte* to) {
    ring.stream().backend->copy(to, from + (first - begin), last - first, ring.stream().handle);
  });
}

}  // namespace

EventPtr staged_upload(std::span<const CopyOp> ops, const Output& output, StagingRing& ring,
                       bool is_sustained) {
  const int64_t total = output.bytes();
  const int64_t base = ring.head();
  const bool is_long = total > (is_sustained ? StagingRing::capacity : long_copy);
  const Stores stores = is_long && has_many_threads() ? Stores::cached : Stores::streaming;
  Job job{ceil_div(total, task_bytes), [&](int64_t task) {
            const int64_t begin = task * task_bytes;
            pack_on_host(ops, begin, std::min(total, begin + task_bytes), ring.at(base + begin),
                         stores);
          }};
  HostWait wait{"the copy engine to drain the staging ring"};
  EventPtr last;
  for (int64_t sent = 0; sent < total;) {
    while (ring.writable_end() - base < total && ring.free_oldest()) wait.progress();
    const int64_t writable = ring.writable_end() - base;
    job.open(writable / task_bytes);

    const int64_t packed = std::min(total, job.finished() * task_bytes);
    const int64_t ring_end = round_up(base + sent + 1, StagingRing::capacity) - base;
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

void staged_download(std::span<const CopyOp> ops, const Output& output, StagingRing& ring,
                     Scratch& scratch, HostWait& wait) {
  // The ring's earlier uploads precede this on its stream, so all of it is free to use.
  const int64_t total = output.bytes();
  const auto sixteenth =
      static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(total / 16)));
  const bool is_long = total > long_copy;
  // A lone thread falls behind the link, and reads faster from a part of the ring that stays
  // cached.
  const bool is_alone = is_long && job_threads() == 1;
  const int64_t window = is_alone ? 4 * mib : StagingRing::capacity;
  const int64_t step = is_alone ? window / 4 : task_bytes;
  const int64_t run = std::clamp(sixteenth, least_run, std::min(most_download_run, window / 4));
  const Stores stores = is_long && !has_many_threads() ? Stores::streaming : Stores::cached;
  Job job{ceil_div(total, step), [&](int64_t task) {
            const auto drain = [&](int64_t begin, int64_t end, std::byte* to) {
              const CopyOp op{.source = ring.at(begin % window), .size = end - begin};
              pack_on_host({&op, 1}, 0, op.size, to, stores);
            };
            output.for_each_part(task * step, std::min(total, (task + 1) * step), drain);
          }};
  std::deque<EventPtr> on_the_way;
  int64_t requested = 0;
  int64_t arrived = 0;
  for (int64_t drained = 0; drained < total; drained = job.finished() * step) {
    const int64_t end = std::min(total, requested + run);
    const bool may_request = requested < total && end <= drained + window;
    if (may_request) {
      pack_on_device(ops, requested, end, ring.at(requested % window), ring.stream(), scratch);
      on_the_way.push_back(ring.stream().record());
      requested = end;
    }
    if (!on_the_way.empty() && on_the_way.front()->done()) {
      on_the_way.pop_front();
      arrived += run;
      job.open(arrived / step);
      wait.progress();
    } else if (!may_request && !job.help()) {
      on_the_way.empty() ? std::this_thread::yield() : wait.pause();
    }
  }
}

}  // namespace nock::detail
