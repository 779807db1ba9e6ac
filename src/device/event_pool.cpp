#include "device/event_pool.hpp"

namespace nock::detail {

EventHandle EventPool::take() {
  if (EventHandle spare = pop()) return spare;
  {
    // Reserve room for every event that exists, so that `give_back` cannot fail.
    const Lock lock{mutex_};
    if (spare_.capacity() <= existing_) spare_.reserve((2 * existing_) + 16);
    ++existing_;
  }
  return backend_.create_event();
}

void EventPool::give_back(EventHandle event) noexcept {
  const Lock lock{mutex_};
  spare_.push_back(event);
}

void EventPool::trim() {
  while (EventHandle spare = pop()) {
    backend_.destroy_event(spare);
    const Lock lock{mutex_};
    --existing_;
  }
}

EventHandle EventPool::pop() noexcept {
  const Lock lock{mutex_};
  if (spare_.empty()) return nullptr;
  EventHandle spare = spare_.back();
  spare_.pop_back();
  return spare;
}

}  // namespace nock::detail
