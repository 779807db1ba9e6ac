/// On CUDA, an audit traces copies and waits through CUPTI.
#pragma once

#include <memory>

#include "telemetry/audit_log.hpp"

namespace nock::detail::cuda {

/// Loads CUPTI and subscribes to it. Throws `Unsupported`, saying why, if it cannot.
std::unique_ptr<Tracer> start_cupti();

}  // namespace nock::detail::cuda
