/// Implements `Ipc` for `CudaBackend`, with the driver's handles for memory and events.
#include <bit>

#include "cuda/context_guard.hpp"

namespace nock::detail::cuda {

class CudaBackend::CudaIpc::IpcMemory final : public Mapping {
 public:
  /// `bytes` is the size of memory that this process owns. It has no value for memory opened from
  /// another process, which is closed rather than freed.
  IpcMemory(CudaBackend& backend, std::optional<int64_t> bytes)
      : backend_(backend), bytes_(bytes) {}
  ~IpcMemory() override {
    if (!data) return;
    backend_.clean_up([&] {
      if (bytes_) return backend_.free(Space::device, data, *bytes_);
      const ContextGuard guard{backend_};
      backend_.check(backend_.driver_.cuIpcCloseMemHandle(as_device(data)), "cuIpcCloseMemHandle");
    });
  }

 private:
  CudaBackend& backend_;
  std::optional<int64_t> bytes_;
};

class CudaBackend::CudaIpc::IpcEvent final : public Event {
 public:
  explicit IpcEvent(CudaBackend& backend) : backend_(backend) {}
  ~IpcEvent() override {
    if (native) backend_.clean_up([&] { backend_.destroy_event(native); });
  }

  void record(StreamHandle stream) override { backend_.record(native, stream); }
  bool is_done() override { return backend_.is_done(native); }

  CUevent native = nullptr;

 private:
  CudaBackend& backend_;
};

void CudaBackend::CudaIpc::check_export(CUresult result, const char* operation) {
  if (result == CUDA_ERROR_NOT_SUPPORTED)
    throw Unsupported{"the driver offers no CUDA IPC on " + backend_.name(), result};
  backend_.check(result, operation);
}

std::unique_ptr<Ipc::Mapping> CudaBackend::CudaIpc::create_memory(int64_t bytes) {
  auto memory = std::make_unique<IpcMemory>(backend_, bytes);
  memory->data = backend_.allocate(Space::device, bytes);
  if (!memory->data) return nullptr;
  const ContextGuard guard{backend_};
  CUipcMemHandle handle{};
  check_export(backend_.driver_.cuIpcGetMemHandle(&handle, as_device(memory->data)),
               "cuIpcGetMemHandle");
  memory->handle = std::bit_cast<IpcHandle>(handle);
  return memory;
}

std::unique_ptr<Ipc::Event> CudaBackend::CudaIpc::create_event() {
  auto event = std::make_unique<IpcEvent>(backend_);
  const ContextGuard guard{backend_};
  const Driver& driver = backend_.driver_;
  check_export(
      driver.cuEventCreate(&event->native, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING),
      "cuEventCreate");
  CUipcEventHandle handle{};
  check_export(driver.cuIpcGetEventHandle(&handle, event->native), "cuIpcGetEventHandle");
  event->handle = std::bit_cast<IpcHandle>(handle);
  return event;
}

std::unique_ptr<Ipc::Mapping> CudaBackend::CudaIpc::open_memory(const IpcHandle& handle) {
  auto memory = std::make_unique<IpcMemory>(backend_, std::nullopt);
  const ContextGuard guard{backend_};
  CUdeviceptr address = 0;
  backend_.check(
      backend_.driver_.cuIpcOpenMemHandle(&address, std::bit_cast<CUipcMemHandle>(handle),
                                          CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS),
      "cuIpcOpenMemHandle");
  memory->data = as_bytes(address);
  return memory;
}

std::unique_ptr<Ipc::Event> CudaBackend::CudaIpc::open_event(const IpcHandle& handle) {
  auto event = std::make_unique<IpcEvent>(backend_);
  const ContextGuard guard{backend_};
  backend_.check(backend_.driver_.cuIpcOpenEventHandle(&event->native,
                                                       std::bit_cast<CUipcEventHandle>(handle)),
                 "cuIpcOpenEventHandle");
  return event;
}

}  // namespace nock::detail::cuda
