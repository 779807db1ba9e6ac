#include "telemetry/trace.hpp"

#include <nvtx3/nvToolsExt.h>

namespace nock::detail {

TraceRange::TraceRange(const char* name) noexcept { nvtxRangePushA(name); }
TraceRange::~TraceRange() { nvtxRangePop(); }

}  // namespace nock::detail
