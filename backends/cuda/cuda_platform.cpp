#include "cuda/cuda_platform.hpp"

#include <bit>
#include <optional>
#include <vector>

#include "cuda/cuda_backend.hpp"
#include "cuda/primary_context.hpp"

namespace nock::detail {
namespace cuda {
namespace {

class CudaPlatform final : public Platform {
 public:
  int count() override { return Driver::get().device_count; }
  bool has_gpu() override { return Driver::has_gpu(); }

  int current() override {
    const Driver& driver = Driver::get();
    CUdevice device = 0;
    if (driver.device_count == 1) return device;
    const CUresult result = driver.cuCtxGetDevice(&device);
    if (result == CUDA_ERROR_INVALID_CONTEXT) return 0;
    driver.check(result, "cuCtxGetDevice");
    return device;
  }

  Backend& backend(int index) override { return find(index, nullptr); }

  void require_usable(int index) override {
    const auto lock = enter();
    // Not trying again keeps "auto" quick, and on one device when a busy GPU becomes free.
    if (const auto& failure = gpus_.at(index).failure) throw DeviceUnavailable{*failure};
    primary(index);
  }

  bool is_listed(int index) override {
    const auto lock = enter();
    const Gpu& gpu = gpus_.at(index);
    return gpu.primary || (!gpu.failure && could_start(index));
  }

  DeviceIdentity identity(int index) override {
    const Driver& driver = Driver::get();
    CUuuid uuid{};
    driver.check(driver.cuDeviceGetUuid(&uuid, driver.device(index)), "cuDeviceGetUuid");
    return std::bit_cast<DeviceIdentity>(uuid);
  }

  Backend& find(int ordinal, CUcontext context) {
    const auto lock = enter();
    CudaBackend& shared = primary(ordinal);
    if (!context || context == shared.context()) return shared;

    // A new context can have the address of one that was destroyed.
    std::erase_if(others_, [&](CudaBackend* other) { return !is_alive(*other); });
    for (CudaBackend* other : others_) {
      if (other->context() == context) return *other;
    }
    others_.reserve(others_.size() + 1);
    return *others_.emplace_back(start(ordinal, context, false));
  }

 private:
  struct Gpu {
    CudaBackend* primary = nullptr;
    /// Why the last attempt to start `primary` failed.
    std::optional<DeviceUnavailable> failure;
  };

  std::unique_lock<std::mutex> enter() {
    const int devices = count();
    std::unique_lock lock{mutex_};
    gpus_.resize(devices);
    return lock;
  }

  CudaBackend& primary(int ordinal) {
    Gpu& gpu = gpus_.at(ordinal);
    if (gpu.primary) return *gpu.primary;
    try {
      PrimaryContext context{ordinal};
      gpu = {start(ordinal, context.get(), true), std::nullopt};
      context.keep_forever();
    } catch (const DeviceUnavailable& error) {
      gpu.failure = error;
      throw;
    }
    return *gpu.primary;
  }

  static CudaBackend* start(int ordinal, CUcontext context, bool is_primary) {
    auto backend = std::make_unique<CudaBackend>(ordinal, context, is_primary);
    CudaBackend* started = backend.get();
    Backend::start(std::move(backend));
    return started;
  }

  static bool is_alive(CudaBackend& backend) {
    try {
      backend.probe();
      return true;
    } catch (const DeviceLost&) {
      return false;
    }
  }

  /// A plain mutex is enough, since `Driver::get` throws in a forked child before this is locked.
  std::mutex mutex_;
  std::vector<Gpu> gpus_;
  std::vector<CudaBackend*> others_;
};

}  // namespace

Backend& backend_for(int ordinal, CUcontext context) {
  return immortal<CudaPlatform>().find(ordinal, context);
}

}  // namespace cuda

Platform& cuda_platform() { return immortal<cuda::CudaPlatform>(); }

}  // namespace nock::detail
