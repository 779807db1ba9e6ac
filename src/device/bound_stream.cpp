#include "device/bound_stream.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "device/access.hpp"
#include "device/resolved_device.hpp"
#include "device/stream_pool.hpp"
#include "telemetry/error_handler.hpp"

namespace nock {
namespace detail {
namespace {

/// Owns a stream and destroys it. A failure to do so is ignored if the device is gone.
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
  if (!stream.named()) return backend.stream_pool().after(events);
  if (const Backend* owner = Access::backend(stream); owner && owner != &backend) {
    throw InvalidArgument{
        str_cat("the stream belongs to ", owner->name(), ", but the work is on ", backend.name())};
  }
  const BoundStream bound{&backend, stream.native()};
  for (const EventPtr& event : events) bound.wait(event);
  return bound;
}

bool is_same(const StreamRef& one, const StreamRef& other) noexcept {
  // The legacy default stream has two handles, 0 and 1, and PyTorch uses both.
  const auto number = [](const StreamRef& stream) {
    return std::max<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(stream.native()), 1);
  };
  return one.named() == other.named() && number(one) == number(other);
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
