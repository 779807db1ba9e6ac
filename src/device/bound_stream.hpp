#pragma once

#include <span>

#include <vector>
#include "device/recorded_event.hpp"
#include "nock/stream.hpp"

namespace nock::detail {

/// A stream together with its backend. Owns neither.
struct Queue {
  Backend* backend;
  StreamHandle handle;

  /// The caller's stream, or else one of nock's own, made to wait for the fences. nock's own
  /// streams are chosen so that work never queues behind a wait for something unrelated.
  static Queue after_all(std::span<const FencePtr> fences, Backend& backend,
                         const StreamRef& stream);
  static Queue after(const FencePtr& fence, Backend& backend, const StreamRef& stream) {
    return after_all({&fence, 1}, backend, stream);
  }

  [[nodiscard]] FencePtr record() const { return RecordedEvent::record(*backend, handle); }
  void wait(const FencePtr& fence) const;
};

/// One fence behind all of them, which are of one backend or null.
FencePtr behind_all(std::vector<FencePtr> fences);

}  // namespace nock::detail
