/// Events that mark a point in a device's work, for streams or the host to wait on.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "device/host_wait.hpp"
#include "device/resolved_device.hpp"

namespace nock::detail {

class RecordedEvent;
/// A null `EventPtr` means that there is nothing to wait for.
using EventPtr = std::shared_ptr<const RecordedEvent>;

/// A vendor event that was recorded once, and is not recorded again while this object lives.
/// Destroying it makes no vendor call.
class RecordedEvent {
 public:
  /// Records an event after the work so far on one stream.
  static EventPtr record(Backend& backend, StreamHandle stream);
  /// Records an event after the work on every stream. This invalidates a graph capture in progress.
  static EventPtr record_all(Backend& backend);
  /// Wraps a producer's event, which is valid while `owner` lives.
  static EventPtr foreign(const ResolvedDevice& location, void* sync_event,
                          std::shared_ptr<const void> owner);

  /// Use `record`, `record_all` or `foreign` instead.
  explicit RecordedEvent(Backend* backend) noexcept : backend_(backend) {}
  ~RecordedEvent();
  RecordedEvent(const RecordedEvent&) = delete;
  RecordedEvent& operator=(const RecordedEvent&) = delete;

  [[nodiscard]] bool done() const;
  /// Returns whether an earlier `done` returned true. It makes no vendor call.
  [[nodiscard]] bool known_done() const noexcept { return done_.load(std::memory_order_acquire); }
  void synchronize(HostWait& wait) const;

  [[nodiscard]] Backend& backend() const;
  [[nodiscard]] EventHandle handle() const noexcept { return handle_; }
  /// Returns what `Backend::sync_event` does. The result is valid while this object lives.
  [[nodiscard]] void* sync_event(StreamHandle consumer) const {
    if (!backend_) return foreign_event_;
    void* event = backend_->sync_event(handle_, consumer);
    return event && foreign_event_ ? foreign_event_ : event;
  }
  /// Returns the stream that the event was recorded on, or no value after `foreign` or
  /// `record_all`.
  [[nodiscard]] std::optional<StreamHandle> stream() const noexcept { return stream_; }

 private:
  static std::shared_ptr<RecordedEvent> unrecorded(Backend& backend);
  /// Only an application's callback can wait for `time`. A backend's event is polled once.
  bool is_done_within(std::chrono::nanoseconds time) const;

  Backend* backend_;
  EventHandle handle_ = nullptr;
  void* foreign_event_ = nullptr;
  Device foreign_device_;
  std::optional<StreamHandle> stream_;
  Checkpoint checkpoint_;
  std::shared_ptr<const void> foreign_owner_;
  mutable std::atomic<bool> done_ = false;
};

/// Blocks the host until the event is done. `what` completes the phrase "waiting for".
void synchronize(const EventPtr& event, const char* what, Patience patience = {});

}  // namespace nock::detail
