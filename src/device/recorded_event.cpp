#include "device/recorded_event.hpp"

#include <cstring>

#include "device/callbacks.hpp"
#include "device/event_pool.hpp"

namespace nock::detail {

std::shared_ptr<RecordedEvent> RecordedEvent::unrecorded(Backend& backend) {
  auto event = std::make_shared<RecordedEvent>(&backend);
  event->handle_ = backend.event_pool().take();
  return event;
}

EventPtr RecordedEvent::record(Backend& backend, StreamHandle stream) {
  auto event = unrecorded(backend);
  event->checkpoint_ = Checkpoint::on_stream(backend.context_key(), stream);
  backend.record(event->handle_, stream);
  event->stream_ = stream;
  return event;
}

EventPtr RecordedEvent::record_all(Backend& backend) {
  auto event = unrecorded(backend);
  event->checkpoint_ = Checkpoint::on_device(backend.context_key());
  backend.record_all(event->handle_);
  return event;
}

EventPtr RecordedEvent::foreign(const ResolvedDevice& location, void* sync_event,
                                std::shared_ptr<const void> owner) {
  auto event = std::make_shared<RecordedEvent>(location.backend);
  event->foreign_owner_ = std::move(owner);
  event->foreign_event_ = sync_event;
  event->foreign_device_ = location.device;
  if (location.backend)
    std::memcpy(static_cast<void*>(&event->handle_), sync_event, sizeof(EventHandle));
  return event;
}

RecordedEvent::~RecordedEvent() {
  if (handle_ && !foreign_owner_) backend_->event_pool().give_back(handle_);
}

Backend& RecordedEvent::backend() const {
  return ResolvedDevice{foreign_device_, backend_}.require_backend();
}

bool RecordedEvent::done() const { return is_done_within({}); }

bool RecordedEvent::is_done_within(std::chrono::nanoseconds time) const {
  if (known_done()) return true;
  const bool is_done =
      backend_ ? backend_->is_done(handle_)
               : require_callbacks(foreign_device_)->wait(foreign_device_, foreign_event_, time);
  if (!is_done) return false;
  checkpoint_.passed();
  done_.store(true, std::memory_order_release);
  return true;
}

void RecordedEvent::synchronize(HostWait& wait) const {
  if (done()) return;
  // Wait in short turns, and check for the timeout and Ctrl-C between them.
  do {
    wait.pause();
  } while (!is_done_within(std::chrono::milliseconds{10}));
}

void synchronize(const EventPtr& event, const char* what, Patience patience) {
  if (!event) return;
  HostWait wait{what, patience};
  event->synchronize(wait);
}

}  // namespace nock::detail
