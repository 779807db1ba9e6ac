/// A backend's spare events, which are reused because creating one is slow.
#pragma once

#include <vector>

#include "device/backend.hpp"

namespace nock::detail {

class EventPool {
 public:
  explicit EventPool(Backend& backend) : backend_(backend) {}

  EventHandle take();
  /// Keeps the event for reuse. It makes no vendor call, so a release may call it.
  void give_back(EventHandle event) noexcept;
  /// Destroys the events that nobody is using.
  void trim();

 private:
  EventHandle pop() noexcept;

  Backend& backend_;
  ForkSafeMutex mutex_;
  std::vector<EventHandle> spare_;
  std::size_t existing_ = 0;
};

}  // namespace nock::detail
