#include "cuda/kernel_modules.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/strings.hpp"
#include "nock/error.hpp"

namespace nock::detail::cuda {
namespace {

/// These get machine code, and the first also gets PTX. 86 means compute capability 8.6.
constexpr std::array built_architectures{NOCK_CUDA_ARCHITECTURES};
constexpr int oldest_supported_architecture = 70;
constexpr int oldest_architecture_of_cuda_13 = 75;

int architecture_of(int ordinal) {
  const Driver& driver = Driver::get();
  return (10 * driver.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal)) +
         driver.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal);
}

/// Machine code runs on later GPUs of the same major version.
bool has_machine_code(int architecture) {
  return std::ranges::any_of(built_architectures, [&](int built) {
    return built / 10 == architecture / 10 && built <= architecture;
  });
}

bool driver_is_a_major_version_behind() {
  return Driver::get().version / 1000 < CUDA_VERSION / 1000;
}

std::string advice_to_build_for(int architecture) {
  return str_cat("build nock with ", architecture, " in NOCK_CUDA_ARCHITECTURES",
                 architecture < oldest_architecture_of_cuda_13 ? ", using a CUDA 12 toolkit" : "");
}

}  // namespace

void require_kernels_for(int ordinal) {
  const int architecture = architecture_of(ordinal);
  if (architecture >= built_architectures.front() || has_machine_code(architecture)) return;
  throw DeviceUnavailable{
      str_cat("this build of nock has no kernels for cuda:", ordinal,
              ", whose compute capability is ", architecture / 10, ".", architecture % 10, "; ",
              architecture < oldest_supported_architecture ? "nock needs 7.0 or later"
                                                           : advice_to_build_for(architecture)),
      CUDA_ERROR_NO_BINARY_FOR_GPU};
}

bool kernels_may_be_too_new(int ordinal) {
  // A driver takes machine code from any toolkit of its major version, but no PTX from a later one.
  return driver_is_a_major_version_behind() ||
         (Driver::get().version < CUDA_VERSION && !has_machine_code(architecture_of(ordinal)));
}

void throw_if_kernels_refused(CUresult result, int ordinal) {
  if (result == CUDA_SUCCESS || result == CUDA_ERROR_OUT_OF_MEMORY || is_fatal(result)) return;
  const Driver& driver = Driver::get();
  std::string message =
      str_cat("cuda:", ordinal, " cannot load nock's kernels (", driver.describe(result), ")");
  if (driver_is_a_major_version_behind()) {
    message += str_cat("; the driver is for CUDA ", version_text(driver.version),
                       " and nock was built with CUDA ", version_text(CUDA_VERSION),
                       ", so update the driver, or build nock with the newest CUDA ",
                       driver.version / 1000, " toolkit");
  } else if (const int architecture = architecture_of(ordinal); !has_machine_code(architecture)) {
    message += "; it has no machine code for this GPU, so " + advice_to_build_for(architecture);
  }
  throw DeviceUnavailable{message, result};
}

}  // namespace nock::detail::cuda
