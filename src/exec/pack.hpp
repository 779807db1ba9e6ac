/// Runs a list of copy operations on the host or on a device, whichever holds their source.
#pragma once

#include <span>

#include "kernels/copy.hpp"
#include "memory/submission.hpp"

namespace nock::detail {

/// A worker thread packs this many bytes at a time.
inline constexpr int64_t host_task_bytes = 128 * kib;

enum class Stores {
  cached,
  /// Non-temporal stores. A copy engine is slow to read lines that are still dirty in a core's
  /// cache.
  streaming,
};

/// Writes output bytes `begin` to `end` to `out`, on the calling thread.
void pack_on_host(std::span<const CopyOp> ops, int64_t begin, int64_t end, std::byte* out,
                  Stores stores) noexcept;

/// Queues work that writes output bytes `begin` to `end` to `out`. A backend without kernels takes
/// only `CopyKind::copy`.
void pack_on_device(std::span<const CopyOp> ops, int64_t begin, int64_t end, std::byte* out,
                    Submission& work);

}  // namespace nock::detail
