/// Shows nock's trace ranges in NVIDIA's profilers.
#include <nvtx3/nvToolsExt.h>

#include "telemetry/trace.hpp"

namespace nock::detail {

namespace {

[[gnu::constructor]] void install_nvtx() noexcept {
  trace_hooks = {[](const char* name) { nvtxRangePushA(name); }, [] { nvtxRangePop(); }};
}

}  // namespace

}  // namespace nock::detail
