#include "device/stream_pool.hpp"

#include <algorithm>

namespace nock::detail {

BoundStream StreamPool::after(std::span<const EventPtr> events) {
  const bool must_wait =
      std::ranges::any_of(events, [](const EventPtr& each) { return each && !each->done(); });
  for (std::size_t i = 0;; ++i) {
    // After one round every stream has been found waiting or taken, so the work has to share one.
    Slot& slot = slots_[i % slots_.size()];
    const std::unique_lock lock{slot.mutex, std::try_to_lock};
    if (!lock || (i < slots_.size() && slot.last_wait && !slot.last_wait->done())) continue;
    if (!slot.handle) slot.handle = backend_.create_stream();
    const BoundStream stream{&backend_, slot.handle};
    if (must_wait) {
      for (const EventPtr& event : events) stream.wait(event);
      slot.last_wait = stream.record();
    }
    return stream;
  }
}

}  // namespace nock::detail
