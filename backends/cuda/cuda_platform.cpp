#include "cuda/cuda_platform.hpp"

#include <bit>
#include <vector>

#include "base/strings.hpp"
#include "cuda/cuda_backend.hpp"

namespace nock::detail {
namespace cuda {
namespace {

void check(CUresult result, const char* operation, SourceLine where = SourceLine::here()) {
  if (result == CUDA_SUCCESS) return;
  const std::string message = str_cat(operation, " failed with ", Driver::get().describe(result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory{message, result, where};
  if (is_fatal(result)) throw DeviceLost{message, result, where};
  throw DeviceUnavailable{message, result, where};
}

class CudaPlatform final : public Platform {
 public:
  int count() override { return Driver::get().device_count; }

  int current() override {
    const Driver& driver = Driver::get();
    CUdevice device = 0;
    if (driver.device_count == 1) return device;
    const CUresult result = driver.cuCtxGetDevice(&device);
    if (result == CUDA_ERROR_INVALID_CONTEXT) return 0;
    check(result, "cuCtxGetDevice");
    return device;
  }

  Backend& backend(int index) override { return find(index, nullptr); }

  DeviceIdentity identity(int index) override {
    CUdevice device = 0;
    CUuuid uuid{};
    check(Driver::get().cuDeviceGet(&device, index), "cuDeviceGet");
    check(Driver::get().cuDeviceGetUuid(&uuid, device), "cuDeviceGetUuid");
    return std::bit_cast<DeviceIdentity>(uuid);
  }

  Backend& find(int ordinal, CUcontext context) {
    const Driver& driver = Driver::get();
    const Lock lock{mutex_};
    primaries_.resize(static_cast<std::size_t>(driver.device_count));
    CudaBackend*& primary = primaries_.at(static_cast<std::size_t>(ordinal));
    if (!primary) {
      // The primary context is the one that PyTorch, CuPy and JAX share. It is never released.
      CUdevice device = 0;
      CUcontext retained = nullptr;
      check(driver.cuDeviceGet(&device, ordinal), "cuDeviceGet");
      check(driver.cuDevicePrimaryCtxRetain(&retained, device), "cuDevicePrimaryCtxRetain");
      primary = start(ordinal, retained, true);
    }
    if (!context || context == primary->context()) return *primary;

    // A new context can have the address of one that was destroyed.
    std::erase_if(others_, [&](CudaBackend* other) { return !is_alive(*other); });
    for (CudaBackend* other : others_) {
      if (other->context() == context) return *other;
    }
    others_.reserve(others_.size() + 1);
    return *others_.emplace_back(start(ordinal, context, false));
  }

 private:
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
  std::vector<CudaBackend*> primaries_;
  std::vector<CudaBackend*> others_;
};

}  // namespace

Backend& backend_for(int ordinal, CUcontext context) {
  return immortal<CudaPlatform>().find(ordinal, context);
}

}  // namespace cuda

Platform& cuda_platform() { return immortal<cuda::CudaPlatform>(); }

}  // namespace nock::detail
