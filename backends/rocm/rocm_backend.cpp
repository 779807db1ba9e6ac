#include "rocm/rocm_backend.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "cpu/cpu_backend.hpp"
#include "gpu/modules.hpp"
#include "rocm/rocm_platform.hpp"

NOCK_EMBED_MODULES(hsaco);

namespace nock::detail::rocm {
namespace {

hipStream_t as_stream(StreamHandle stream) noexcept { return static_cast<hipStream_t>(stream); }
hipEvent_t as_event(EventHandle event) noexcept { return static_cast<hipEvent_t>(event); }

bool is_fatal(hipError_t result) noexcept {
  constexpr std::array fatal{
      hipErrorIllegalAddress,    hipErrorLaunchFailure,      hipErrorLaunchTimeOut, hipErrorAssert,
      hipErrorECCNotCorrectable, hipErrorContextIsDestroyed, hipErrorDeinitialized};
  return std::ranges::find(fatal, result) != fatal.end();
}

hipMemoryType type_of(const hipPointerAttribute_t& attributes) noexcept {
#if HIP_VERSION_MAJOR < 6
  return attributes.memoryType;
#else
  return attributes.type;
#endif
}

}  // namespace

/// Makes the backend's device current, and relaxes the capture mode, as `CudaBackend::DeviceGuard`
/// does. The destructor restores both.
class RocmBackend::DeviceGuard {
 public:
  explicit DeviceGuard(RocmBackend& backend) : backend_(backend) {
    const Hip& hip = backend.hip_;
    backend.require_alive();
    backend.check(hip.hipGetDevice(&previous_), "hipGetDevice");
    backend.check(hip.hipThreadExchangeStreamCaptureMode(&mode_), "relaxing the capture mode");
    const hipError_t result =
        previous_ == backend.ordinal_ ? hipSuccess : hip.hipSetDevice(backend.ordinal_);
    if (result != hipSuccess) restore();
    backend.check(result, "hipSetDevice");
  }
  ~DeviceGuard() { restore(); }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  void restore() noexcept {
    const Hip& hip = backend_.hip_;
    const hipError_t set =
        previous_ == backend_.ordinal_ ? hipSuccess : hip.hipSetDevice(previous_);
    const hipError_t exchange = hip.hipThreadExchangeStreamCaptureMode(&mode_);
    backend_.clean_up([&] {
      backend_.check(set, "restoring the current device");
      backend_.check(exchange, "restoring the capture mode");
    });
  }

  RocmBackend& backend_;
  int previous_ = 0;
  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

RocmBackend::RocmBackend(int ordinal)
    : Backend({ARROW_DEVICE_ROCM, ordinal}, str_cat("rocm:", ordinal)),
      ordinal_(ordinal),
      barrier_([this] {
        const DeviceGuard guard{*this};
        check(hip_.hipDeviceSynchronize(), "hipDeviceSynchronize");
      }) {
  const DeviceGuard guard{*this};
  std::size_t bytes = 0;
  check(hip_.hipDeviceTotalMem(&bytes, ordinal), "hipDeviceTotalMem");
  device_bytes_ = static_cast<int64_t>(bytes);
  for (const Module& family : hsaco_modules) load(family);
}

void RocmBackend::load(const Module& family) {
  hipModule_t module = nullptr;
  const hipError_t loaded = hip_.hipModuleLoadData(&module, family.image);
  if (loaded == hipErrorNoBinaryForGpu || loaded == hipErrorInvalidImage) {
    hip_.forget_error();
    throw DeviceUnavailable{str_cat("this build of nock has no kernels for ", name(),
                                    "; name its architecture in NOCK_ROCM_ARCHITECTURES"),
                            loaded};
  }
  check(loaded, "loading nock's kernels");
  for (const KernelInfo& kernel : family.kernels) {
    check(hip_.hipModuleGetFunction(&kernels_[static_cast<std::size_t>(kernel.id)], module,
                                    kernel.name),
          "loading a kernel");
  }
}

void RocmBackend::check(hipError_t result, const char* operation, int64_t bytes, SourceLine where) {
  if (result == hipSuccess) [[likely]]
    return;
  hip_.forget_error();
  const std::string message = str_cat(operation, bytes < 0 ? "" : " of " + size_text(bytes), " on ",
                                      name(), " failed with ", hip_.describe(result));
  if (result == hipErrorOutOfMemory)
    throw OutOfMemory{message + "; retry after releasing memory", result, where};
  if (!is_fatal(result)) throw DeviceError{message, result, where};
  const DeviceLost loss = explain_loss(context_key(), message, result, where);
  mark_lost(loss);
  throw DeviceLost{loss};
}

Backend::Properties RocmBackend::properties() {
  std::array<char, 256> model{};
  check(hip_.hipDeviceGetName(model.data(), model.size(), ordinal_), "hipDeviceGetName");
  return {{"model", model.data()},
          {"runtime_hip", version_text(hip_.version)},
          {"build_hip", version_text(HIP_VERSION)}};
}

int64_t RocmBackend::capacity(Space space) {
  return is_host(space) ? host_memory_bytes() : device_bytes_;
}

std::byte* RocmBackend::allocate(Space space, int64_t bytes) {
  if (space == Space::managed)
    throw Unsupported{"Arrow has no device type for ROCm's managed memory"};
  const DeviceGuard guard{*this};
  void* memory = nullptr;
  const hipError_t result =
      space == Space::device
          ? hip_.hipMalloc(&memory, bytes)
          : hip_.hipHostMalloc(&memory, bytes, hipHostMallocPortable | hipHostMallocMapped);
  if (result == hipErrorOutOfMemory) {
    hip_.forget_error();
    return nullptr;
  }
  check(result, "an allocation", bytes);
  return static_cast<std::byte*>(memory);
}

void RocmBackend::free(Space space, std::byte* memory, int64_t bytes) {
  const DeviceGuard guard{*this};
  if (is_host(space)) return check(hip_.hipHostFree(memory), "hipHostFree", bytes);
  check(hip_.hipFree(memory), "hipFree", bytes);
}

PointerAttributes RocmBackend::locate(const void* address) {
  const DeviceGuard guard{*this};
  hipPointerAttribute_t attributes{};
  const hipError_t result = hip_.hipPointerGetAttributes(&attributes, address);
  // HIP 5 returns an error for pageable memory, and later versions give it a type.
  if (result == hipErrorInvalidValue) {
    hip_.forget_error();
    return PointerAttributes{};
  }
  check(result, "hipPointerGetAttributes");
  const Space space = attributes.isManaged != 0                    ? Space::managed
                      : type_of(attributes) == hipMemoryTypeHost   ? Space::pinned
                      : type_of(attributes) == hipMemoryTypeDevice ? Space::device
                                                                   : Space::pageable;
  if (space == Space::pageable) return {};
  hipDeviceptr_t begin = nullptr;
  std::size_t size = 0;
  check(hip_.hipMemGetAddressRange(&begin, &size, const_cast<void*>(address)),
        "hipMemGetAddressRange");
  const bool is_elsewhere = space == Space::device && attributes.device != ordinal_;
  return {space, is_elsewhere ? &rocm_platform().backend(attributes.device) : this,
          static_cast<std::byte*>(begin), static_cast<std::byte*>(begin) + size};
}

StreamHandle RocmBackend::create_stream() {
  const DeviceGuard guard{*this};
  hipStream_t stream = nullptr;
  check(hip_.hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), "hipStreamCreateWithFlags");
  return stream;
}

void RocmBackend::destroy_stream(StreamHandle stream) {
  const DeviceGuard guard{*this};
  check(hip_.hipStreamDestroy(as_stream(stream)), "hipStreamDestroy");
}

bool RocmBackend::is_capturing(StreamHandle stream) {
  const DeviceGuard guard{*this};
  hipStreamCaptureStatus status{};
  const hipError_t result = hip_.hipStreamIsCapturing(as_stream(stream), &status);
  if (result == hipErrorStreamCaptureImplicit) {
    hip_.forget_error();
    return true;
  }
  check(result, "hipStreamIsCapturing");
  return status != hipStreamCaptureStatusNone;
}

EventHandle RocmBackend::create_event() {
  const DeviceGuard guard{*this};
  hipEvent_t event = nullptr;
  check(hip_.hipEventCreateWithFlags(&event, hipEventDisableTiming), "hipEventCreateWithFlags");
  return event;
}

void RocmBackend::destroy_event(EventHandle event) {
  const DeviceGuard guard{*this};
  barrier_.forget(event);
  check(hip_.hipEventDestroy(as_event(event)), "hipEventDestroy");
}

void RocmBackend::record(EventHandle event, StreamHandle stream) {
  const DeviceGuard guard{*this};
  barrier_.forget(event);
  check(hip_.hipEventRecord(as_event(event), as_stream(stream)), "hipEventRecord");
}

void RocmBackend::record_all(EventHandle event) {
  require_alive();
  barrier_.record(event);
}

bool RocmBackend::is_done(EventHandle event) {
  const DeviceGuard guard{*this};
  if (barrier_.is_pending(event)) return false;
  const hipError_t result = hip_.hipEventQuery(as_event(event));
  if (result == hipErrorNotReady) {
    hip_.forget_error();
    return false;
  }
  check(result, "hipEventQuery");
  return true;
}

void RocmBackend::wait(StreamHandle stream, EventHandle event) {
  require_alive();
  barrier_.wait(event);
  const DeviceGuard guard{*this};
  check(hip_.hipStreamWaitEvent(as_stream(stream), as_event(event), 0), "hipStreamWaitEvent");
}

void* RocmBackend::sync_event(const EventHandle& event, StreamHandle consumer) {
  return barrier_.is_pending(event) ? nullptr : Backend::sync_event(event, consumer);
}

void RocmBackend::copy(std::byte* to, const std::byte* from, int64_t bytes, StreamHandle stream) {
  const DeviceGuard guard{*this};
  check(hip_.hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, as_stream(stream)), "hipMemcpyAsync",
        bytes);
}

void RocmBackend::launch(const KernelLaunch& launch, StreamHandle stream) {
  const DeviceGuard guard{*this};
  const auto& [kernel, grid, args] = launch;
  void* argument = const_cast<std::byte*>(args.data());
  check(hip_.hipModuleLaunchKernel(kernels_[static_cast<std::size_t>(kernel.id)],
                                   static_cast<unsigned>(grid.blocks), 1, 1, kernel.threads, 1, 1,
                                   grid.shared_bytes, as_stream(stream), &argument, nullptr),
        "hipModuleLaunchKernel");
  note_launch(context_key(), {kernel.name, SourceLine::here(), stream});
}

}  // namespace nock::detail::rocm
