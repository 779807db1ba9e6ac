/// The tracing behind an audit on CUDA.
#pragma once

#include <memory>

#include "telemetry/audit_log.hpp"

namespace nock::detail::cuda {

/// Loads CUPTI and subscribes to it. Throws `Unsupported`, saying why, if it cannot.
std::unique_ptr<Tracer> start_cupti();

}  // namespace nock::detail::cuda
