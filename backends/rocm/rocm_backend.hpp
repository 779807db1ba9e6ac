/// `RocmBackend` implements `Backend` for one AMD GPU, through the HIP runtime.
#pragma once

#include "device/backend.hpp"
#include "gpu/device_barrier.hpp"
#include "gpu/modules.hpp"
#include "rocm/hip.hpp"

namespace nock::detail::rocm {

class RocmBackend final : public Backend, private Kernels {
 public:
  explicit RocmBackend(int ordinal);

  Properties properties() override;
  int64_t capacity(Space space) override;
  std::byte* allocate(Space space, int64_t bytes) override;
  void free(Space space, std::byte* memory, int64_t bytes) override;
  PointerAttributes locate(const void* address) override;
  Kernels* kernels() noexcept override { return this; }

  StreamHandle create_stream() override;
  void destroy_stream(StreamHandle stream) override;
  bool is_capturing(StreamHandle stream) override;
  EventHandle create_event() override;
  void destroy_event(EventHandle event) override;
  void record(EventHandle event, StreamHandle stream) override;
  void record_all(EventHandle event) override;
  bool is_done(EventHandle event) override;
  void wait(StreamHandle stream, EventHandle event) override;
  void* sync_event(const EventHandle& event, StreamHandle consumer) override;

  void copy(std::byte* to, const std::byte* from, int64_t bytes, StreamHandle stream) override;

 private:
  class DeviceGuard;

  /// Throws if `result` is an error, and marks the device lost if it is fatal. The message names
  /// `bytes` unless it is negative.
  void check(hipError_t result, const char* operation, int64_t bytes = -1,
             SourceLine where = SourceLine::here());
  void load(const Module& family);
  void launch(const KernelLaunch& launch, StreamHandle stream) override;

  const Hip& hip_ = Hip::get();
  int ordinal_;
  int64_t device_bytes_ = 0;
  std::array<hipFunction_t, all_kernels.size()> kernels_{};
  DeviceBarrier barrier_;
};

}  // namespace nock::detail::rocm
