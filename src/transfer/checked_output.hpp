/// Names the buffers of a copy's result, for checked mode's reports.
#pragma once

#include "memory/checked/buffer.hpp"
#include "transfer/plan/plan.hpp"

namespace nock::detail {

/// Returns a request for each block of a plan that was made with `PlanOptions::checked`. `out` is
/// the plan's result.
std::vector<BufferRequest> checked_buffers(const Plan& plan, const Array& out);

}  // namespace nock::detail
