#include "cuda/cuda_platform.hpp"
#include "telemetry/audit_log.hpp"
#include "telemetry/trace.hpp"

namespace nock::detail {

TraceRange::TraceRange(const char* /*name*/) noexcept {}
TraceRange::~TraceRange() {}  // NOLINT(modernize-use-equals-default): not trivial with NVTX

std::unique_ptr<Tracer> Tracer::start() { throw Unsupported{"an audit needs a build with CUDA"}; }

Platform& cuda_platform() {
  throw DeviceUnavailable{
      "CUDA is unavailable: this build of nock was made without a CUDA toolkit"};
}

}  // namespace nock::detail
