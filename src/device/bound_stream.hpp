/// Chooses the stream for a call's work, and orders that work after events.
#pragma once

#include <span>
#include <vector>

#include "device/recorded_event.hpp"
#include "nock/stream.hpp"

namespace nock::detail {

/// A stream together with its backend. It owns neither.
struct BoundStream {
  Backend* backend;
  StreamHandle handle;

  /// Returns the caller's stream, or else one of nock's own, after making it wait for the events.
  /// nock chooses its own streams so that work does not queue behind a wait for something
  /// unrelated.
  static BoundStream after_all(std::span<const EventPtr> events, Backend& backend,
                               const StreamRef& stream);
  static BoundStream after(const EventPtr& event, Backend& backend, const StreamRef& stream) {
    return after_all({&event, 1}, backend, stream);
  }

  [[nodiscard]] EventPtr record() const { return RecordedEvent::record(*backend, handle); }
  void wait(const EventPtr& event) const;
};

/// Returns whether both name one stream, or neither names any.
bool is_same(const StreamRef& one, const StreamRef& other) noexcept;

/// Returns one event that is done once all of `events` are. Those that are not null must belong to
/// one backend.
EventPtr after_all(std::vector<EventPtr> events);

}  // namespace nock::detail
