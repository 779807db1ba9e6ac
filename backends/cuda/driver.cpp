#include "cuda/driver.hpp"

#include <algorithm>
#include <array>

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
  [[nodiscard]] bool has_gpu() const noexcept { return has_gpu_; }

 private:
  /// Loads and initialises the driver. Returns what is wrong, or an empty string.
  std::string load() {
    SharedLibrary library{"libcuda.so.1"};
    if (!library) return str_cat("no NVIDIA driver could be loaded (", library.problem(), ")");

    Driver& functions = driver_;
    NOCK_DRIVER_FUNCTIONS(NOCK_BIND_FUNCTION)
    const char* missing = library.missing();
    NOCK_DRIVER_POOL_FUNCTIONS(NOCK_BIND_FUNCTION)
    driver_.has_pools = !library.missing();
    NOCK_BIND_FUNCTION(cuCtxRecordEvent)

    // Even a driver that is too old is asked for its GPUs, so that leaving them gets a warning.
    if (driver_.cuInit && driver_.cuDeviceGetCount && driver_.cuDriverGetVersion) start();
    if (missing) {
      return str_cat("the driver, for CUDA ", version_text(driver_.version),
                     ", is too old to have ", missing, "; nock needs one for CUDA 12 or later");
    }
    if (result_ == CUDA_ERROR_NOT_INITIALIZED) {
      return str_cat(driver_.describe(result_), "; this happens after a fork from a process that ",
                     "used CUDA, so start processes with 'spawn' instead");
    }
    if (result_ != CUDA_SUCCESS) return "the driver did not start: " + driver_.describe(result_);
    return driver_.device_count > 0 ? "" : "the driver sees no GPU";
  }

  void start() {
    result_ = driver_.cuDriverGetVersion(&driver_.version);
    if (result_ == CUDA_SUCCESS) result_ = driver_.cuInit(0);
    if (result_ == CUDA_SUCCESS) result_ = driver_.cuDeviceGetCount(&driver_.device_count);
    has_gpu_ = result_ == CUDA_SUCCESS
                   ? driver_.device_count > 0
                   : result_ != CUDA_ERROR_NO_DEVICE && result_ != CUDA_ERROR_STUB_LIBRARY;
  }

  Driver driver_{};
  bool has_gpu_ = false;
  CUresult result_ = CUDA_SUCCESS;
  std::uint32_t generation_ = fork_generation();
  std::string problem_;
};

}  // namespace

const Driver& Driver::get() { return immortal<DriverLoader>().driver(); }

bool Driver::has_gpu() { return immortal<DriverLoader>().has_gpu(); }

void Driver::check(CUresult result, const char* operation, SourceLine where) const {
  if (result == CUDA_SUCCESS) return;
  const std::string message = str_cat(operation, " failed with ", describe(result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory{message, result, where};
  if (is_fatal(result)) throw DeviceLost{message, result, where};
  throw DeviceUnavailable{message, result, where};
}

CUdevice Driver::device(int ordinal) const {
  CUdevice found = 0;
  check(cuDeviceGet(&found, ordinal), "cuDeviceGet");
  return found;
}

int Driver::attribute(CUdevice_attribute which, int ordinal) const {
  int value = 0;
  check(cuDeviceGetAttribute(&value, which, device(ordinal)), "cuDeviceGetAttribute");
  return value;
}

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

std::string version_text(int version) { return str_cat(version / 1000, ".", version % 1000 / 10); }

bool is_fatal(CUresult result) noexcept {
  // The results are listed by number, since older toolkits lack some of the names. After the sticky
  // errors come ECC and NVLink faults, the driver's shutdown, and a destroyed context.
  constexpr std::array fatal{226, 700, 702, 710, 714, 715, 716, 717, 718,
                             719, 721, 810, 911, 214, 220, 4,   709};
  return std::ranges::find(fatal, static_cast<int>(result)) != fatal.end();
}

}  // namespace nock::detail::cuda
