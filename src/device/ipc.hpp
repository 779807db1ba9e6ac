/// The optional backend interface for sharing device memory between processes.
#pragma once

#include <memory>

#include "base/limits.hpp"
#include "device/handles.hpp"

namespace nock::detail {

/// Creates memory and events that other processes on the host can open, and opens theirs.
class Ipc {
 public:
  /// Device memory and its IPC handle. The destructor frees or closes the memory, which may wait
  /// for the whole device.
  struct Mapping {
    virtual ~Mapping() = default;
    std::byte* data = nullptr;
    IpcHandle handle{};
  };

  struct Event {
    virtual ~Event() = default;
    virtual void record(StreamHandle stream) = 0;
    virtual bool is_done() = 0;
    IpcHandle handle{};
  };

  virtual ~Ipc() = default;

  /// Returns the unit of sharing in bytes. Sharing an allocation whose size is a multiple of it
  /// reveals no other allocation.
  virtual int64_t allocation_granularity() = 0;
  /// Returns null when out of memory.
  virtual std::unique_ptr<Mapping> create_memory(int64_t bytes) = 0;
  virtual std::unique_ptr<Event> create_event() = 0;
  /// `open_memory` and `open_event` take handles that another process made.
  virtual std::unique_ptr<Mapping> open_memory(const IpcHandle& handle) = 0;
  virtual std::unique_ptr<Event> open_event(const IpcHandle& handle) = 0;
};

}  // namespace nock::detail
