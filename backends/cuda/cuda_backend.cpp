#include "cuda/cuda_backend.hpp"

#include "base/strings.hpp"
#include "cpu/cpu_backend.hpp"
#include "cuda/context_guard.hpp"
#include "cuda/kernel_images.hpp"
#include "cuda/kernel_modules.hpp"

namespace nock::detail::cuda {

CudaBackend::CudaBackend(int ordinal, CUcontext context, bool is_primary)
    : Backend(
          {ARROW_DEVICE_CUDA, ordinal},
          str_cat("cuda:", ordinal, is_primary ? "" : " (context " + address_text(context) + ")")),
      context_(context),
      is_primary_(is_primary),
      gpu_(driver_.device(ordinal)),
      has_concurrent_managed_access_(
          driver_.attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, ordinal) != 0) {
  const ContextGuard guard{*this};

  mapping_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  mapping_.location = mapped_for_.emplace_back(CUmemLocation{CU_MEM_LOCATION_TYPE_DEVICE, ordinal});
  std::size_t bytes = 0;
  check(driver_.cuDeviceTotalMem(&bytes, gpu_), "cuDeviceTotalMem");
  device_bytes_ = static_cast<int64_t>(bytes);
  // Loading code can wait for the whole device, so it is not left to the first launch.
  load_kernels();
  pool_.open();
  if (driver_.cuCtxRecordEvent) return;
  barrier_.emplace([this] {
    const ContextGuard barrier_guard{*this};
    check_context_wide(unaudited(driver_.cuCtxSynchronize), "cuCtxSynchronize");
  });
}

void CudaBackend::load_kernels() {
  const auto check_load = [&](CUresult result) {
    throw_if_kernels_refused(result, static_cast<int>(device().id()));
    check(result, "loading nock's kernels");
  };
  CUdeviceptr sentinel = 0;
  for (const Module& family : kernel_modules()) {
    CUmodule module = nullptr;
    check_load(driver_.cuModuleLoadData(&module, family.image));
    for (const KernelInfo& kernel : family.kernels) {
      check_load(driver_.cuModuleGetFunction(&kernels_[static_cast<std::size_t>(kernel.id)], module,
                                             kernel.name));
    }
    if (family.image != sentinel_image()) continue;
    check_load(driver_.cuModuleGetGlobal(&sentinel, nullptr, module, "nock_sentinel"));
  }
  sentinel_ = {sentinel, allocation_id(sentinel), as_stream(create_stream())};
}

void CudaBackend::check(CUresult result, const char* operation, int64_t bytes, SourceLine where) {
  if (result == CUDA_SUCCESS) [[likely]]
    return;
  const std::string message = str_cat(operation, bytes < 0 ? "" : " of " + size_text(bytes), " on ",
                                      name(), " failed with ", driver_.describe(result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    throw OutOfMemory{message + "; retry after releasing memory", result, where};
  }
  if (!is_fatal(result)) throw DeviceError{message, result, where};
  // A later context may get a destroyed one's address, and must not inherit its history.
  const bool is_destroyed = result == CUDA_ERROR_CONTEXT_IS_DESTROYED;
  if (is_destroyed) forget_context(context_);
  const DeviceLost loss = is_destroyed ? DeviceLost{message, result, where}
                                       : explain_loss(context_, message, result, where);
  mark_lost(loss);
  throw DeviceLost{loss};
}

void CudaBackend::check_context_wide(CUresult result, const char* operation, SourceLine where) {
  if (result != CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) return check(result, operation, -1, where);
  throw DeviceError{
      str_cat(
          "collecting memory during a graph capture on ", name(), " failed with ",
          driver_.describe(result),
          ". The capture may be one that a runtime such as JAX began by itself. "
          "Take data with release=\"stream\" (Release::stream in C++), which needs no event behind "
          "all streams, or hold collections around captures of your own"),
      result, where};
}

unsigned long long CudaBackend::allocation_id(CUdeviceptr address) {
  unsigned long long id = 0;
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_BUFFER_ID;
  void* out = &id;
  check(driver_.cuPointerGetAttributes(1, &attribute, &out, address), "cuPointerGetAttributes");
  return id;
}

void CudaBackend::probe() {
  require_alive();
  if (sentinel_.address == 0) return;
  if (allocation_id(sentinel_.address) != sentinel_.id)
    check(CUDA_ERROR_CONTEXT_IS_DESTROYED, "looking for the context");
  // This is the cheapest call that reports a fault in anybody's earlier work.
  unsigned flags = 0;
  check(driver_.cuStreamGetFlags(sentinel_.stream, &flags), "a check of the context");
}

Backend::Properties CudaBackend::properties() {
  std::array<char, 256> model{};
  check(driver_.cuDeviceGetName(model.data(), model.size(), gpu_), "cuDeviceGetName");
  const auto attribute = [&](CUdevice_attribute which) {
    return driver_.attribute(which, static_cast<int>(device().id()));
  };
  const auto has = [&](CUdevice_attribute which) { return attribute(which) != 0 ? "yes" : "no"; };
  return {
      {"model", model.data()},
      {"compute_capability", str_cat(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR), ".",
                                     attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))},
      {"driver_cuda", version_text(driver_.version)},
      {"build_cuda", version_text(CUDA_VERSION)},
      {"managed_memory", has(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY)},
      {"guard_mode", has(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)}};
}

int64_t CudaBackend::capacity(Space space) {
  return is_host(space) ? host_memory_bytes() : device_bytes_;
}

std::byte* CudaBackend::allocate(Space space, int64_t bytes) {
  const ContextGuard guard{*this};
  const auto size = static_cast<std::size_t>(bytes);
  void* pinned = nullptr;
  CUdeviceptr address = 0;
  const CUresult result =
      space == Space::device ? driver_.cuMemAlloc(&address, size)
      : space == Space::managed
          ? driver_.cuMemAllocManaged(&address, size, CU_MEM_ATTACH_GLOBAL)
          : driver_.cuMemHostAlloc(&pinned, size,
                                   CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  check(result, "an allocation", bytes);
  return pinned ? static_cast<std::byte*>(pinned) : as_bytes(address);
}

void CudaBackend::free(Space space, std::byte* memory, int64_t bytes) {
  const ContextGuard guard{*this};
  if (is_host(space)) return check(driver_.cuMemFreeHost(memory), "cuMemFreeHost", bytes);
  check(driver_.cuMemFree(as_device(memory)), "cuMemFree", bytes);
}

PointerAttributes CudaBackend::locate(const void* address) {
  unsigned type = 0;
  unsigned managed = 0;
  int ordinal = 0;
  CUcontext context = nullptr;
  CUdeviceptr begin = 0;
  std::size_t size = 0;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
                        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, attributes.size()> outs{
      &type, &managed, &ordinal, static_cast<void*>(&context), &begin, &size};
  require_alive();
  check(driver_.cuPointerGetAttributes(attributes.size(), attributes.data(), outs.data(),
                                       as_device(address)),
        "cuPointerGetAttributes");
  if (type == 0) return {};
  PointerAttributes found{Space::device, this, as_bytes(begin), as_bytes(begin + size)};
  if (managed != 0) {
    found.space = Space::managed;
  } else if (type == CU_MEMORYTYPE_HOST) {
    found.space = Space::pinned;
  } else if (context ? context != context_ : ordinal != device().id()) {
    // Memory from a CUDA pool or from `cuMemMap` has no context, and any context on its device can
    // use it.
    found.owner = &backend_for(ordinal, context);
  }
  return found;
}

bool CudaBackend::has_peer(Backend& other) {
  const auto* peer = dynamic_cast<const CudaBackend*>(&other);
  if (!peer || !is_primary_ || !peer->is_primary_ || peer->device() == device()) return false;
  int has_access = 0;
  check(driver_.cuDeviceCanAccessPeer(&has_access, gpu_, peer->gpu_), "cuDeviceCanAccessPeer");
  return has_access != 0;
}

void CudaBackend::enable_peer(Backend& other) {
  const ContextGuard guard{*this};
  const CUresult result =
      driver_.cuCtxEnablePeerAccess(dynamic_cast<CudaBackend&>(other).context_, 0);
  if (result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) check(result, "cuCtxEnablePeerAccess");
}

StreamHandle CudaBackend::create_stream() {
  const ContextGuard guard{*this};
  CUstream stream = nullptr;
  check(driver_.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
  return stream;
}

void CudaBackend::destroy_stream(StreamHandle stream) {
  const ContextGuard guard{*this};
  check(driver_.cuStreamDestroy(as_stream(stream)), "cuStreamDestroy");
}

bool CudaBackend::is_capturing(StreamHandle stream) {
  const ContextGuard guard{*this};
  return driver_.is_capturing(as_stream(stream));
}

std::uint64_t CudaBackend::stream_id(StreamHandle stream) {
  // Only the default streams depend on the current context, and this is on a hot path.
  std::optional<ContextGuard> guard;
  if (as_device(stream) <= as_device(CU_STREAM_PER_THREAD)) guard.emplace(*this);
  // Asking for the id would invalidate a graph capture.
  if (driver_.is_capturing(as_stream(stream))) return 0;
  unsigned long long id = 0;
  check(driver_.cuStreamGetId(as_stream(stream), &id), "cuStreamGetId");
  return id + 1;
}

EventHandle CudaBackend::create_event() {
  const ContextGuard guard{*this};
  CUevent event = nullptr;
  check(driver_.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "cuEventCreate");
  return event;
}

void CudaBackend::destroy_event(EventHandle event) {
  const ContextGuard guard{*this};
  if (barrier_) barrier_->forget(event);
  check(driver_.cuEventDestroy(as_event(event)), "cuEventDestroy");
}

void CudaBackend::record(EventHandle event, StreamHandle stream) {
  const ContextGuard guard{*this};
  if (barrier_) barrier_->forget(event);
  check(driver_.cuEventRecord(as_event(event), as_stream(stream)), "cuEventRecord");
}

void CudaBackend::record_all(EventHandle event) {
  const ContextGuard guard{*this};
  if (barrier_) return barrier_->record(event);
  check_context_wide(driver_.cuCtxRecordEvent(context_, as_event(event)), "cuCtxRecordEvent");
}

bool CudaBackend::is_done(EventHandle event) {
  const ContextGuard guard{*this};
  if (barrier_ && barrier_->is_pending(event)) return false;
  const CUresult result = driver_.cuEventQuery(as_event(event));
  if (result == CUDA_ERROR_NOT_READY) return false;
  check(result, "cuEventQuery");
  return true;
}

void CudaBackend::wait(StreamHandle stream, EventHandle event) {
  if (barrier_) {
    require_alive();
    // A stream can wait for an event of any context.
    for (Backend* each = first(); each; each = each->next()) {
      auto* owner = dynamic_cast<CudaBackend*>(each);
      if (owner && owner->barrier_ && !owner->is_gone()) owner->barrier_->wait(event);
    }
  }
  const ContextGuard guard{*this};
  check(driver_.cuStreamWaitEvent(as_stream(stream), as_event(event), 0), "cuStreamWaitEvent");
}

void* CudaBackend::sync_event(const EventHandle& event, StreamHandle consumer) {
  return barrier_ && barrier_->is_pending(event) ? nullptr : Backend::sync_event(event, consumer);
}

void CudaBackend::copy(std::byte* to, const std::byte* from, int64_t bytes, StreamHandle stream) {
  const ContextGuard guard{*this};
  check(driver_.cuMemcpyAsync(as_device(to), as_device(from), static_cast<std::size_t>(bytes),
                              as_stream(stream)),
        "cuMemcpyAsync", bytes);
}

void CudaBackend::launch(const KernelLaunch& launch, StreamHandle stream) {
  const ContextGuard guard{*this};
  const auto& [kernel, grid, args] = launch;
  void* argument = const_cast<std::byte*>(args.data());
  check(driver_.cuLaunchKernel(kernels_[static_cast<std::size_t>(kernel.id)],
                               static_cast<unsigned>(grid.blocks), 1, 1, kernel.threads, 1, 1,
                               grid.shared_bytes, as_stream(stream), &argument, nullptr),
        "cuLaunchKernel");
  note_launch(context_, {kernel.name, SourceLine::here(), stream});
}

}  // namespace nock::detail::cuda
