#include "cuda/driver.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "device/backend.hpp"

namespace nock::detail::cuda {
namespace {

class DriverLoader {
 public:
  DriverLoader() : problem_(load()) {}

  [[nodiscard]] const Driver& driver() const {
    if (!problem_.empty()) throw DeviceUnavailable{"CUDA is unavailable: " + problem_, result_};
    if (generation_ != fork_generation()) throw_forked("CUDA");
    return driver_;
  }

 private:
  /// Loads and initialises the driver. Returns what is wrong, or an empty string.
  std::string load() {
    SharedLibrary library{"libcuda.so.1"};
    if (!library) return str_cat("no NVIDIA driver could be loaded (", library.problem(), ")");

    decltype(&cuDriverGetVersion) get_version = nullptr;
    library.bind(get_version, "cuDriverGetVersion");
    int version = 0;
    // The embedded kernels need a driver of the toolkit's major version or later.
    if (get_version && get_version(&version) == CUDA_SUCCESS &&
        version / 1000 < CUDA_VERSION / 1000) {
      return str_cat("the driver supports CUDA ", version / 1000, ".", version % 1000 / 10,
                     ", and this build of nock needs CUDA ", CUDA_VERSION / 1000);
    }
    Driver& functions = driver_;
    NOCK_DRIVER_FUNCTIONS(NOCK_BIND_FUNCTION)
    if (library.missing()) return str_cat("the driver is too old to have ", library.missing());

    result_ = driver_.cuInit(0);
    if (result_ == CUDA_SUCCESS) result_ = driver_.cuDeviceGetCount(&driver_.device_count);
    if (result_ == CUDA_ERROR_NOT_INITIALIZED) {
      return str_cat(driver_.describe(result_), "; this happens after a fork from a process that ",
                     "used CUDA, so start processes with 'spawn' instead");
    }
    if (result_ != CUDA_SUCCESS) return "the driver did not start: " + driver_.describe(result_);
    return driver_.device_count > 0 ? "" : "the driver sees no GPU";
  }

  Driver driver_{};
  CUresult result_ = CUDA_SUCCESS;
  std::uint32_t generation_ = fork_generation();
  std::string problem_;
};

}  // namespace

const Driver& Driver::get() { return immortal<DriverLoader>().driver(); }

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  const char* words = nullptr;
  if (cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      cuGetErrorString(result, &words) != CUDA_SUCCESS) {
    return str_cat("CUDA error ", static_cast<int>(result));
  }
  return str_cat(name, " (", static_cast<int>(result), "): ", words);
}

bool Driver::is_capturing(CUstream stream) const noexcept {
  CUstreamCaptureStatus status{};
  const CUresult result = cuStreamIsCapturing(stream, &status);
  return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
         (result == CUDA_SUCCESS && status != CU_STREAM_CAPTURE_STATUS_NONE);
}

bool is_fatal(CUresult result) noexcept {
  // The results are listed by number, since older toolkits lack some of the names. After the sticky
  // errors come ECC and NVLink faults, the driver's shutdown, and a destroyed context.
  constexpr std::array fatal{226, 700, 702, 710, 714, 715, 716, 717, 718,
                             719, 721, 810, 911, 214, 220, 4,   709};
  return std::ranges::find(fatal, static_cast<int>(result)) != fatal.end();
}

}  // namespace nock::detail::cuda
