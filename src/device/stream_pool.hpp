/// The streams that nock uses when the caller names none.
#pragma once

#include <array>
#include <mutex>

#include "device/bound_stream.hpp"

namespace nock::detail {

class StreamPool {
 public:
  explicit StreamPool(Backend& backend) : backend_(backend) {}

  /// Returns a stream that waits for the events, and if possible for nothing else.
  BoundStream after(std::span<const EventPtr> events);

 private:
  struct Slot {
    std::mutex mutex;
    StreamHandle handle = nullptr;
    /// This event is done once the stream has passed its latest wait.
    EventPtr last_wait;
  };

  Backend& backend_;
  std::array<Slot, 32> slots_;
};

}  // namespace nock::detail
