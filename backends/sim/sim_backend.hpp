/// `SimBackend` simulates a GPU on the host, with failures that a test can plan.
#pragma once

#include "device/resolved_device.hpp"
#include "kernels/host_block.hpp"
#include "sim/sim_ipc.hpp"
#include "sim/sim_streams.hpp"

namespace nock::detail {

Platform& sim_platform();

class SimBackend final : public Backend,
                         private Kernels,
                         private DriverPool,
                         private VirtualMemory,
                         private AddressMap {
 public:
  SimBackend(Device device, bool is_primary);

  int64_t capacity(Space space) override;
  std::byte* allocate(Space space, int64_t bytes) override;
  void free(Space space, std::byte* address, int64_t bytes) override;
  PointerAttributes locate(const void* address) override;
  Kernels* kernels() noexcept override { return this; }
  DriverPool* driver_pool() noexcept override { return this; }
  VirtualMemory* virtual_memory() noexcept override { return this; }
  Ipc* ipc() noexcept override { return &ipc_; }
  bool has_peer(Backend& other) override;
  void enable_peer(Backend& other) override;

  std::byte* take(int64_t bytes) override { return allocate(Space::device, bytes); }
  void give_back(std::byte* memory, int64_t bytes) override { free(Space::device, memory, bytes); }

  int64_t page_bytes() override;
  std::byte* reserve(int64_t bytes) override;
  void unreserve(std::byte* addresses, int64_t bytes) override;
  bool map(std::byte* writable, std::byte* read_only, int64_t bytes) override;
  void unmap(std::byte* mapping, int64_t bytes) override;

  StreamHandle create_stream() override { return begin_call("create_stream").create_stream(); }
  void destroy_stream(StreamHandle stream) override {
    begin_call("destroy_stream").destroy_stream(stream);
  }
  bool is_capturing(StreamHandle stream) override;
  std::uint64_t stream_id(StreamHandle stream) override;
  EventHandle create_event() override { return begin_call("create_event").create_event(); }
  void destroy_event(EventHandle event) override {
    begin_call("destroy_event").destroy_event(event);
  }
  void record(EventHandle event, StreamHandle stream) override;
  void record_all(EventHandle event) override;
  bool is_done(EventHandle event) override { return begin_call("is_done").is_done(event); }
  void wait(StreamHandle stream, EventHandle event) override {
    begin_call("wait").wait(stream, event);
  }

  void copy(std::byte* to, const std::byte* from, int64_t bytes, StreamHandle stream) override;
  void launch(const KernelLaunch& launch, StreamHandle stream) override;

  /// Counts one call, and throws if the device is lost or `fail_call` planned this call to fail.
  SimStreams& begin_call(const char* operation, SourceLine where = SourceLine::here());
  /// Queues work that accesses memory through `readable`. After an illegal access the device is
  /// lost.
  template <class Kernel>
  void enqueue(const char* operation, StreamHandle stream, const Kernel& kernel) {
    begin_call(operation).enqueue(stream, [this, kernel] {
      try {
        kernel();
      } catch (const IllegalAccess& fault) {
        mark_lost(explain_loss(context_key(), fault.what(), 700, SourceLine::here()));
      }
    });
  }
  const std::byte* readable(const void* address, int64_t bytes) {
    return translate(address, bytes, false);
  }
  std::byte* writable(const void* address, int64_t bytes) {
    return translate(address, bytes, true);
  }

  void fail_call(int64_t after) noexcept { calls_until_failure_ = after; }
  void lose(const char* how);
  bool repair() noexcept;
  /// Returns how many kernels have been queued.
  [[nodiscard]] int64_t launches() const noexcept { return launches_; }
  void isolate() noexcept { is_isolated_ = true; }
  /// Stands in for a graph capture, which an event on its stream or on all streams spoils.
  void begin_capture(StreamHandle stream) noexcept { captured_ = stream; }
  /// Returns whether the capture is unspoiled.
  bool end_capture() noexcept { return captured_.exchange(nullptr) != nullptr; }
  SimStreams& streams() noexcept { return streams_; }

 private:
  struct IllegalAccess : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  std::byte* translate(const void* address, int64_t bytes, bool writes) override;

  SimStreams streams_{*this};
  SimIpc ipc_{*this};
  bool is_primary_;
  std::atomic<bool> is_isolated_ = false;
  std::atomic<const Backend*> peer_ = nullptr;
  std::atomic<int64_t> calls_until_failure_ = -1;
  std::atomic<StreamHandle> captured_ = nullptr;
  std::atomic<int64_t> launches_ = 0;
};

}  // namespace nock::detail
