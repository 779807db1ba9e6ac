/// Downloads to pageable memory: the device packs it into the ring while worker threads drain it.
#include <bit>
#include <deque>
#include <thread>

#include "base/job.hpp"
#include "transfer/staging.hpp"

namespace nock::detail {

namespace {

constexpr int64_t max_download_run = 2 * mib;

}  // namespace

void download(std::span<const CopyOp> ops, const Output& output, StagingRing& ring,
              Submission& work, HostWait& wait) {
  // The ring's earlier uploads precede this on its stream, so all of it is free to use.
  const int64_t total = output.bytes();
  const auto sixteenth =
      static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(total / 16)));
  const bool is_long = total > long_staged_copy;
  // A lone thread falls behind the link, and reads faster from a part of the ring that stays
  // cached.
  const bool is_alone = is_long && job_threads() == 1;
  const int64_t window = is_alone ? 4 * mib : StagingRing::capacity;
  const int64_t step = is_alone ? window / 4 : StagingRing::granule;
  const int64_t run = std::clamp(sixteenth, min_staged_run, std::min(max_download_run, window / 4));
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
      pack_on_device(ops, requested, end, ring.at(requested % window), work);
      on_the_way.push_back(work.record());
      requested = end;
    }
    if (!on_the_way.empty() && on_the_way.front()->done()) {
      on_the_way.pop_front();
      arrived += run;
      job.open(arrived / step);
      wait.progress();
    } else if (!may_request && !job.help()) {
      // Only bytes that are on the way count as a wait for the device.
      if (on_the_way.empty()) {
        std::this_thread::yield();
      } else {
        wait.pause();
      }
    }
  }
  work.finish();
}

void download_bytes(std::byte* to, const std::byte* from, int64_t bytes, const AllocationPtr& owner,
                    Backend& backend, HostWait& wait) {
  const CopyOp op{.source = from, .size = bytes};
  const BlockPtr target = std::make_shared<Block>(nullptr, to);
  const StagingRingLock ring{backend};
  Submission work{ring->stream()};
  work.keep(owner);
  download({&op, 1}, {{&bytes, 1}, {&target, 1}}, *ring, work, wait);
}

}  // namespace nock::detail
