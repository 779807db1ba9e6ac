/// Simulated devices share memory and events between processes, as CUDA IPC does.
#pragma once

#include "device/ipc.hpp"

namespace nock::detail {

class SimBackend;

/// Each allocation and each event is a file in memory, which another process maps.
class SimIpc final : public Ipc {
 public:
  explicit SimIpc(SimBackend& backend) : backend_(backend) {}

  int64_t allocation_granularity() override { return 4 * kib; }
  std::unique_ptr<Mapping> create_memory(int64_t bytes) override;
  std::unique_ptr<Event> create_event() override;
  std::unique_ptr<Mapping> open_memory(const IpcHandle& handle) override;
  std::unique_ptr<Event> open_event(const IpcHandle& handle) override;

 private:
  SimBackend& backend_;
};

}  // namespace nock::detail
