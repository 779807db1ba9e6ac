/// Runs copy operations on the host for a device that has no kernels.
#pragma once

#include "transfer/plan/plan.hpp"

namespace nock::detail {

/// Returns `op` with its inputs replaced by host copies, which live as long as `source`. `backend`
/// is the source's, or null if it has none.
CopyOp with_inputs_on_host(CopyOp op, PlanSource& source, Backend* backend);

/// Turns every operation into a `CopyKind::copy`, by running the other kinds on the host into
/// pinned scratch. Returns whether that took any of the source's bytes to the host.
bool reduce_to_copies(std::span<CopyOp> ops, PlanSource& source, Backend& backend);

}  // namespace nock::detail
