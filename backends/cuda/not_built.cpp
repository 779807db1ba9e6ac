/// Stands in for the CUDA backend in a build without a CUDA toolkit.

#include "cuda/cuda_platform.hpp"

namespace nock::detail {

Platform& cuda_platform() {
  throw DeviceUnavailable{
      "CUDA is unavailable: this build of nock was made without a CUDA toolkit"};
}

}  // namespace nock::detail
