/// Work on the host for a device that can only be read.
#pragma once

#include "transfer/plan/plan.hpp"

namespace nock::detail {

/// The same piece, reading host copies that live as long as `source`. `backend` is the source's, if
/// it has one.
CopyOp with_inputs_on_host(CopyOp op, PlanSource& source, Backend* backend);

/// Makes every piece an `CopyKind::copy`, by running the others on the host into pinned scratch.
/// Returns whether that took any of the source's bytes to the host.
bool reduce_to_copies(std::span<CopyOp> ops, PlanSource& source, Backend& backend);

}  // namespace nock::detail
