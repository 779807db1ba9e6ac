#include "rocm/hip.hpp"

#include "base/strings.hpp"
#include "device/backend.hpp"

namespace nock::detail::rocm {
namespace {

constexpr int one_major = 10'000'000;
constexpr int one_minor = 100'000;

class HipLoader {
 public:
  HipLoader() : problem_(load()) {}

  [[nodiscard]] const Hip& hip() const {
    if (!problem_.empty()) throw DeviceUnavailable{"ROCm is unavailable: " + problem_, result_};
    if (generation_ != fork_generation()) throw_forked("ROCm");
    return hip_;
  }
  [[nodiscard]] bool has_gpu() const noexcept {
    return result_ == hipSuccess && hip_.device_count > 0;
  }

 private:
  /// Loads the runtime. Returns what is wrong, or an empty string.
  std::string load() {
    const SharedLibrary own{str_cat("libamdhip64.so.", HIP_VERSION_MAJOR)};
    // A runtime of another major version is opened only so that the error can name its version.
    SharedLibrary library = own ? own : SharedLibrary{"libamdhip64.so"};
    if (!library) return str_cat("no HIP runtime could be loaded (", own.problem(), ")");

    Hip& functions = hip_;
    NOCK_HIP_FUNCTIONS(NOCK_BIND_FUNCTION)
    if (hip_.hipGetDeviceCount) result_ = hip_.hipGetDeviceCount(&hip_.device_count);
    // Without a GPU, some runtimes do not tell their version.
    if (hip_.hipRuntimeGetVersion && hip_.hipRuntimeGetVersion(&hip_.version) == hipSuccess &&
        hip_.version / one_major != HIP_VERSION_MAJOR) {
      return str_cat("the runtime is HIP ", version_text(hip_.version),
                     ", and this build of nock needs HIP ", HIP_VERSION_MAJOR,
                     ", since HIP's types differ between major versions");
    }
    if (library.missing()) return str_cat("the HIP runtime lacks ", library.missing());
    if (result_ != hipSuccess) return "the HIP runtime sees no AMD GPU: " + hip_.describe(result_);
    if (hip_.device_count == 0) return "the HIP runtime sees no AMD GPU";
    return hip_.version == 0 ? "the HIP runtime does not tell its version" : "";
  }

  Hip hip_{};
  hipError_t result_ = hipSuccess;
  std::uint32_t generation_ = fork_generation();
  std::string problem_;
};

}  // namespace

const Hip& Hip::get() { return immortal<HipLoader>().hip(); }

bool Hip::has_gpu() { return immortal<HipLoader>().has_gpu(); }

std::string Hip::describe(hipError_t result) const {
  return str_cat(hipGetErrorName(result), " (", static_cast<int>(result), ")");
}

std::string version_text(int version) {
  return str_cat(version / one_major, ".", version % one_major / one_minor);
}

}  // namespace nock::detail::rocm
