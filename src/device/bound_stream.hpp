#pragma once

#include <span>
#include <vector>

#include "device/recorded_event.hpp"
#include "nock/stream.hpp"

namespace nock::detail {

/// A stream together with its backend. Owns neither.
struct BoundStream {
  Backend* backend;
  StreamHandle handle;

  /// The caller's stream, or else one of nock's own, made to wait for the fences. nock's own
  /// streams are chosen so that work never queues behind a wait for something unrelated.
  static BoundStream after_all(std::span<const EventPtr> events, Backend& backend,
                               const StreamRef& stream);
  static BoundStream after(const EventPtr& event, Backend& backend, const StreamRef& stream) {
    return after_all({&event, 1}, backend, stream);
  }

  [[nodiscard]] EventPtr record() const { return RecordedEvent::record(*backend, handle); }
  void wait(const EventPtr& event) const;
};

/// One fence behind all of them, which are of one backend or null.
EventPtr after_all(std::vector<EventPtr> events);

}  // namespace nock::detail
