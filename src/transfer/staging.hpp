/// Copies between pageable memory and a device, through a pinned ring. The side that has the source
/// packs the operations into the ring, while the other side drains it in large runs.
#pragma once

#include "base/job.hpp"
#include "base/thread_pool.hpp"
#include "exec/pack.hpp"
#include "memory/staging_ring.hpp"
#include "transfer/output.hpp"

namespace nock::detail {

/// The copy engine is given at least this much at a time.
inline constexpr int64_t min_staged_run = 256 * kib;
/// A copy above this size does not stay in the CPU's caches.
inline constexpr int64_t long_staged_copy = 2 * StagingRing::capacity;

/// Returns whether there are enough threads for a long copy to do better through the cache.
/// Streaming stores are faster for each thread, but together reach only 40 GB/s.
inline bool has_many_threads(int most = all_threads) { return std::min(job_threads(), most) >= 8; }

/// Returns once the source has been read. The output must not be empty, and is complete after the
/// returned event. `is_sustained` says that other uploads like this one follow at once.
EventPtr upload(std::span<const CopyOp> ops, const Output& output, Backend& backend,
                bool is_sustained = false, int most_threads = all_threads);

/// Returns once the output is complete. The output must not be empty, and the source must be ready.
/// `work` is on the ring's stream, and keeps the source alive.
void download(std::span<const CopyOp> ops, const Output& output, StagingRing& ring,
              Submission& work, HostWait& wait);

/// Downloads one run of bytes, and waits for it. `owner` keeps the source alive, and is null if
/// nock does not know who owns it.
void download_bytes(std::byte* to, const std::byte* from, int64_t bytes, const AllocationPtr& owner,
                    Backend& backend, HostWait& wait);

}  // namespace nock::detail
