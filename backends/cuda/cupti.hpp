/// On CUDA, an audit traces copies and waits through CUPTI.
#pragma once

#include <cuda.h>

#include <functional>
#include <memory>

#include "telemetry/audit_log.hpp"

namespace nock::detail::cuda {

/// Loads CUPTI and subscribes to it. Throws `Unsupported`, saying why, if it cannot.
std::unique_ptr<Tracer> start_cupti();

/// Makes a driver call whose wait holds up none of the program's work, so that an audit leaves it
/// out, as it does the waits inside `cuMemAlloc`.
CUresult unaudited(const std::function<CUresult()>& call);

}  // namespace nock::detail::cuda
