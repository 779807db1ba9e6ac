/// Copies between pageable memory and a device, through a pinned ring. The side that has the
/// source packs the pieces into the ring, while the other side drains it in large runs.
#pragma once

#include "exec/pack.hpp"
#include "memory/staging_ring.hpp"

namespace nock::detail {

/// Returns once the source has been read. The output is complete after the fence. `is_sustained`:
/// others like it follow at once.
EventPtr staged_upload(std::span<const CopyOp> ops, const Output& output, StagingRing& ring,
                       bool is_sustained = false);

/// Returns once the output is complete. The source must be ready.
void staged_download(std::span<const CopyOp> ops, const Output& output, StagingRing& ring,
                     Scratch& scratch, HostWait& wait);

}  // namespace nock::detail
