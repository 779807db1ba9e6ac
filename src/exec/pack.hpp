/// Runs a list of copy operations, on the side of the link where their source lies.
#pragma once

#include <span>

#include "kernels/copy.hpp"
#include "memory/submission.hpp"

namespace nock::detail {

/// A worker thread packs this much at a time.
inline constexpr int64_t host_task_bytes = 128 * kib;

enum class Stores {
  cached,
  /// Past the cache. A copy engine is slow to read lines that are still dirty in a core's cache.
  streaming,
};

/// Writes output bytes `begin` to `end` at `out`, on the calling thread.
void pack_on_host(std::span<const CopyOp> ops, int64_t begin, int64_t end, std::byte* out,
                  Stores stores) noexcept;

/// Queues the same on a device. A backend without kernels takes only `CopyKind::copy`.
void pack_on_device(std::span<const CopyOp> ops, int64_t begin, int64_t end, std::byte* out,
                    Submission& work);

}  // namespace nock::detail
