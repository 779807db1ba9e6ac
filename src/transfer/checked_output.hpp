#pragma once

#include "device/resolved_device.hpp"
#include "nock/memcheck.hpp"
#include "transfer/plan/plan.hpp"

namespace nock::detail {

/// The blocks of a plan that was made with `PlanOptions::checked`, named after the buffers of
/// `out`, the plan's result.
std::vector<BlockPtr> allocate_checked_output(memcheck::Mode mode, const Plan& plan,
                                              const Array& out, const ResolvedDevice& location);

}  // namespace nock::detail
