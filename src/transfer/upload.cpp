/// Uploads pageable memory: worker threads pack it into the ring while the copy engine drains it.
#include <thread>

#include "base/job.hpp"
#include "transfer/staging.hpp"

namespace nock::detail {

namespace {

/// An upload's first copy is small, to start the link early. Later ones grow to this size, to keep
/// the link busy.
constexpr int64_t max_upload_run = StagingRing::capacity / 4;

}  // namespace

EventPtr upload(std::span<const CopyOp> ops, const Output& output, Backend& backend,
                bool is_sustained, int most_threads) {
  const StagingRingLock lock{backend};
  StagingRing& ring = *lock;
  Submission work{ring.stream()};
  for (const BlockPtr& block : output.blocks) work.keep(block);

  const int64_t total = output.bytes();
  const int64_t base = ring.head();
  const bool is_long = total > (is_sustained ? StagingRing::capacity : long_staged_copy);
  const Stores stores =
      is_long && has_many_threads(most_threads) ? Stores::cached : Stores::streaming;
  Job job{ceil_div(total, StagingRing::granule),
          [&](int64_t task) {
            const int64_t begin = task * StagingRing::granule;
            pack_on_host(ops, begin, std::min(total, begin + StagingRing::granule),
                         ring.at(base + begin), stores);
          },
          most_threads};
  HostWait wait{"the copy engine to drain the staging ring"};
  for (int64_t sent = 0; sent < total;) {
    while (ring.writable_end() - base < total && ring.free_oldest()) wait.progress();
    const int64_t writable = ring.writable_end() - base;
    job.open(writable / StagingRing::granule);

    const int64_t packed = std::min(total, job.finished() * StagingRing::granule);
    const int64_t ring_end = round_up(base + sent + 1, StagingRing::capacity) - base;
    const int64_t limit = std::min({total, ring_end, sent + max_upload_run});
    if (packed >= std::min(limit, sent + std::max(min_staged_run, sent / 2))) {
      const int64_t end = std::min(packed, limit);
      output.for_each_part(sent, end, [&](int64_t first, int64_t last, std::byte* to) {
        work.copy(to, ring.at(base + first), last - first);
      });
      ring.advance_to(base + end, work.record());
      sent = end;
    } else if (!job.help()) {
      // Only a full ring counts as a wait for the device.
      if (packed < writable) {
        std::this_thread::yield();
      } else {
        wait.pause();
      }
    }
  }
  return work.finish();
}

}  // namespace nock::detail
