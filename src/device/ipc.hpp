#pragma once

#include <memory>

#include "base/limits.hpp"
#include "device/handles.hpp"

namespace nock::detail {

/// A backend's memory and events that other processes of the host can open.
class Ipc {
 public:
  /// Destroying it frees or closes the memory, which may wait for the whole device.
  struct Memory {
    virtual ~Memory() = default;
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

  /// An allocation of a multiple of this exposes no other.
  virtual int64_t granule() = 0;
  /// Null when out of memory.
  virtual std::unique_ptr<Memory> create_memory(int64_t bytes) = 0;
  virtual std::unique_ptr<Event> create_event() = 0;
  /// The handles are another process's.
  virtual std::unique_ptr<Memory> open_memory(const IpcHandle& handle) = 0;
  virtual std::unique_ptr<Event> open_event(const IpcHandle& handle) = 0;
};

}  // namespace nock::detail
