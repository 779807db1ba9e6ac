/// Stands in for the ROCm backend in a build without `NOCK_ROCM`.

#include "rocm/rocm_platform.hpp"

namespace nock::detail {

Platform& rocm_platform() {
  throw DeviceUnavailable{
      "ROCm is unavailable: this build of nock lacks it; build it with NOCK_ROCM=ON"};
}

}  // namespace nock::detail
