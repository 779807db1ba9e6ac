#pragma once

#include "device/fence.hpp"
#include "nock/stream.hpp"

namespace nock::detail {

/// A stream together with its backend. Owns neither.
struct Queue {
  Backend* backend;
  StreamHandle handle;

  /// The caller's stream, or else one of nock's own, made to wait for `after`. nock's own streams
  /// are chosen so that work never queues behind a wait for something unrelated.
  static Queue after(const FencePtr& after, Backend& backend, const StreamRef& stream);

  [[nodiscard]] FencePtr record() const { return Fence::record(*backend, handle); }
  void wait(const FencePtr& fence) const;
};

}  // namespace nock::detail
