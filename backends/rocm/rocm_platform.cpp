#include "rocm/rocm_platform.hpp"

#include <vector>

#include "base/strings.hpp"
#include "rocm/rocm_backend.hpp"

namespace nock::detail {
namespace {

using rocm::Hip;

class RocmPlatform final : public Platform {
 public:
  int count() override { return Hip::get().device_count; }
  bool has_gpu() override { return Hip::has_gpu(); }

  int current() override {
    int ordinal = 0;
    const hipError_t result = Hip::get().hipGetDevice(&ordinal);
    if (result == hipSuccess) return ordinal;
    throw DeviceUnavailable{str_cat("hipGetDevice failed with ", Hip::get().describe(result)),
                            result};
  }

  Backend& backend(int index) override {
    const int devices = count();
    const Lock lock{mutex_};
    backends_.resize(devices);
    Backend*& backend = backends_.at(index);
    if (!backend) backend = &Backend::start(std::make_unique<rocm::RocmBackend>(index));
    return *backend;
  }

 private:
  /// A plain mutex is enough, since `Hip::get` throws in a forked child before this is locked.
  std::mutex mutex_;
  std::vector<Backend*> backends_;
};

}  // namespace

Platform& rocm_platform() { return immortal<RocmPlatform>(); }

}  // namespace nock::detail
