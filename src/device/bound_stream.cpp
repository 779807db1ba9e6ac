#include "device/bound_stream.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "base/strings.hpp"
#include "device/access.hpp"
#include "device/resolved_device.hpp"
#include "telemetry/error_handler.hpp"

namespace nock {
namespace detail {
namespace {

class OwnStreams {
 public:
  explicit OwnStreams(Backend& backend) : backend_(backend) {}

  BoundStream after(std::span<const EventPtr> events) {
    const bool must_wait =
        std::ranges::any_of(events, [](const EventPtr& each) { return each && !each->done(); });
    for (std::size_t i = 0;; ++i) {
      // Past the last stream, every one is held up or taken, and sharing is the lesser evil.
      Own& own = streams_[i % streams_.size()];
      const std::unique_lock lock{own.mutex, std::try_to_lock};
      if (!lock || (i < streams_.size() && own.last_wait && !own.last_wait->done())) continue;
      if (!own.handle) own.handle = backend_.create_stream();
      const BoundStream bound{&backend_, own.handle};
      if (must_wait) {
        for (const EventPtr& event : events) bound.wait(event);
        own.last_wait = bound.record();
      }
      return bound;
    }
  }

 private:
  struct Own {
    std::mutex mutex;
    StreamHandle handle = nullptr;
    /// Done once the stream has passed its latest wait.
    EventPtr last_wait;
  };

  Backend& backend_;
  std::array<Own, 32> streams_;
};

/// Destroys its stream, unless the device has taken it along.
struct StreamOwner {
  explicit StreamOwner(Backend& owner) : bound{&owner, owner.create_stream()} {}
  StreamOwner(const StreamOwner&) = delete;
  StreamOwner& operator=(const StreamOwner&) = delete;
  ~StreamOwner() {
    reporting_errors([&] {
      try {
        bound.backend->destroy_stream(bound.handle);
      } catch (const Error&) {
        if (!bound.backend->is_gone()) throw;
      }
    });
  }

  BoundStream bound;
};

}  // namespace

BoundStream BoundStream::after_all(std::span<const EventPtr> events, Backend& backend,
                                   const StreamRef& stream) {
  if (!stream.named()) return backend.attached<OwnStreams>().after(events);
  if (const Backend* owner = Access::backend(stream); owner && owner != &backend) {
    throw InvalidArgument{
        str_cat("the stream belongs to ", owner->name(), ", but the work is on ", backend.name())};
  }
  const BoundStream bound{&backend, stream.native()};
  for (const EventPtr& event : events) bound.wait(event);
  return bound;
}

EventPtr after_all(std::vector<EventPtr> events) {
  std::erase(events, nullptr);
  // NOLINTNEXTLINE(modernize-use-ranges): Clang 14 cannot compile GCC's subrange
  events.erase(std::unique(events.begin(), events.end()), events.end());
  if (events.size() < 2) return events.empty() ? nullptr : events.front();
  return BoundStream::after_all(events, events.front()->backend(), {}).record();
}

void BoundStream::wait(const EventPtr& event) const {
  if (event && !event->known_done()) backend->wait(handle, event->handle());
}

}  // namespace detail

bool Event::done() const { return !event_ || event_->done(); }

void Event::synchronize(Patience patience) const {
  detail::synchronize(event_, "an event", patience);
}

Stream::Stream(Device device) {
  const auto location = detail::ResolvedDevice::of(device);
  auto owner = std::make_shared<const detail::StreamOwner>(location.require_backend());
  device_ = location.device;
  backend_ = location.backend;
  native_ = owner->bound.handle;
  named_ = true;
  owner_ = std::move(owner);
}

Event Stream::record() const {
  return detail::Access::event(detail::RecordedEvent::record(*backend_, native_));
}

void Stream::wait(const Event& event) const {
  const detail::EventPtr& recorded = detail::Access::impl(event);
  if (recorded && !recorded->done())
    detail::BoundStream::after(recorded, recorded->backend(), *this);
}

void Stream::synchronize(Patience patience) const {
  detail::synchronize(detail::RecordedEvent::record(*backend_, native_), "a stream", patience);
}

}  // namespace nock
