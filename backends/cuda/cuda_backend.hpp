/// `CudaBackend` implements `Backend` for one CUDA context, through the driver API.
#pragma once

#include <optional>
#include <span>

#include "cuda/cupti.hpp"
#include "cuda/driver.hpp"
#include "device/backend.hpp"
#include "gpu/device_barrier.hpp"

namespace nock::detail::cuda {

class CudaBackend final : public Backend, private Kernels, private VirtualMemory {
 public:
  CudaBackend(int ordinal, CUcontext context, bool is_primary);

  Properties properties() override;
  int64_t capacity(Space space) override;
  std::byte* allocate(Space space, int64_t bytes) override;
  void free(Space space, std::byte* memory, int64_t bytes) override;
  PointerAttributes locate(const void* address) override;
  [[nodiscard]] bool has_concurrent_managed_access() const noexcept override {
    return has_concurrent_managed_access_;
  }
  Kernels* kernels() noexcept override { return this; }
  DriverPool* driver_pool() noexcept override { return pool_.is_open() ? &pool_ : nullptr; }
  VirtualMemory* virtual_memory() noexcept override { return this; }
  Ipc* ipc() noexcept override { return &ipc_; }
  std::unique_ptr<Tracer> start_tracer() override { return start_cupti(); }
  bool has_peer(Backend& other) override;
  void enable_peer(Backend& other) override;

  int64_t page_bytes() override;
  std::byte* reserve(int64_t bytes) override;
  void unreserve(std::byte* addresses, int64_t bytes) override;
  bool map(std::byte* writable, std::byte* read_only, int64_t bytes) override;
  void unmap(std::byte* mapping, int64_t bytes) override;

  StreamHandle create_stream() override;
  void destroy_stream(StreamHandle stream) override;
  bool is_capturing(StreamHandle stream) override;
  std::uint64_t stream_id(StreamHandle stream) override;
  EventHandle create_event() override;
  void destroy_event(EventHandle event) override;
  void record(EventHandle event, StreamHandle stream) override;
  void record_all(EventHandle event) override;
  bool is_done(EventHandle event) override;
  void wait(StreamHandle stream, EventHandle event) override;
  void* sync_event(const EventHandle& event, StreamHandle consumer) override;

  void copy(std::byte* to, const std::byte* from, int64_t bytes, StreamHandle stream) override;

  void probe() override;
  [[nodiscard]] ContextKey context_key() const noexcept override { return context_; }

  /// Makes later mappings reachable as `cuMemAlloc`'s memory is: by peers, by network cards and by
  /// other processes. Call it before any other thread uses the backend.
  void open_mappings();

  [[nodiscard]] CUcontext context() const noexcept { return context_; }

 private:
  class ContextGuard;

  /// Shares memory and events with other processes through CUDA IPC.
  class CudaIpc final : public Ipc {
   public:
    explicit CudaIpc(CudaBackend& backend) : backend_(backend) {}

    /// Smaller allocations share a block of this size, all of which a handle exposes.
    int64_t allocation_granularity() override { return 2 * mib; }
    std::unique_ptr<Mapping> create_memory(int64_t bytes) override;
    std::unique_ptr<Event> create_event() override;
    std::unique_ptr<Mapping> open_memory(const IpcHandle& handle) override;
    std::unique_ptr<Event> open_event(const IpcHandle& handle) override;

   private:
    class IpcMemory;
    class IpcEvent;

    void check_export(CUresult result, const char* operation);

    CudaBackend& backend_;
  };

  /// Allocates and frees on a stream that has no other work, so that waiting for it is brief.
  class CudaPool final : public DriverPool {
   public:
    explicit CudaPool(CudaBackend& backend) : backend_(backend) {}

    /// Creates the pool, if the driver, the device and its peers allow. The context is current.
    void open();
    [[nodiscard]] bool is_open() const noexcept { return pool_ != nullptr; }

    std::byte* take(int64_t bytes) override;
    void give_back(std::byte* memory, int64_t bytes) override;

   private:
    bool grant(std::span<const CUmemAccessDesc> peers);
    bool is_stream_idle();

    CudaBackend& backend_;
    CUmemoryPool pool_ = nullptr;
    CUstream stream_ = nullptr;
  };

  struct Sentinel {
    CUdeviceptr address = 0;
    unsigned long long id = 0;  // The driver's own type.
    CUstream stream = nullptr;
  };

  /// Throws if `result` is an error, and marks the device lost if it is fatal. The message names
  /// `bytes` unless it is negative.
  void check(CUresult result, const char* operation, int64_t bytes = -1,
             SourceLine where = SourceLine::here());
  /// Checks the result of a call that covers every stream, and so cannot be made during a capture.
  void check_context_wide(CUresult result, const char* operation,
                          SourceLine where = SourceLine::here());
  void load_kernels();
  unsigned long long allocation_id(CUdeviceptr address);
  void launch(const KernelLaunch& launch, StreamHandle stream) override;

  const Driver& driver_ = Driver::get();
  CUcontext context_;
  bool is_primary_;
  CUdevice gpu_;
  CudaIpc ipc_{*this};
  CudaPool pool_{*this};
  /// Only a driver without `cuCtxRecordEvent` gets a barrier.
  std::optional<DeviceBarrier> barrier_;
  int64_t device_bytes_ = 0;
  /// How memory is mapped, and the devices that may reach it.
  CUmemAllocationProp mapping_{};
  std::vector<CUmemLocation> mapped_for_;
  bool has_concurrent_managed_access_;
  /// `probe` looks up the sentinel's address, which dies with the context. A handle of a dead
  /// context can crash the driver, but an address cannot.
  Sentinel sentinel_;
  std::array<CUfunction, all_kernels.size()> kernels_{};
};

/// Returns the backend for a context on that device. A null context means the primary one.
Backend& backend_for(int ordinal, CUcontext context);

}  // namespace nock::detail::cuda
