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

  Queue after(std::span<const FencePtr> fences) {
    const bool must_wait =
        std::ranges::any_of(fences, [](const FencePtr& each) { return each && !each->done(); });
    for (std::size_t i = 0;; ++i) {
      // Past the last stream, every one is held up or taken, and sharing is the lesser evil.
      Own& own = streams_[i % streams_.size()];
      const std::unique_lock lock{own.mutex, std::try_to_lock};
      if (!lock || (i < streams_.size() && own.gate && !own.gate->done())) continue;
      if (!own.handle) own.handle = backend_.create_stream();
      const Queue queue{&backend_, own.handle};
      if (must_wait) {
        for (const FencePtr& fence : fences) queue.wait(fence);
        own.gate = queue.record();
      }
      return queue;
    }
  }

 private:
  struct Own {
    std::mutex mutex;
    StreamHandle handle = nullptr;
    /// Done once the stream has passed its latest wait.
    FencePtr gate;
  };

  Backend& backend_;
  std::array<Own, 32> streams_;
};

/// Destroys its stream, unless the device has taken it along.
struct StreamOwner {
  explicit StreamOwner(Backend& owner) : queue{&owner, owner.create_stream()} {}
  StreamOwner(const StreamOwner&) = delete;
  StreamOwner& operator=(const StreamOwner&) = delete;
  ~StreamOwner() {
    reporting_errors([&] {
      try {
        queue.backend->destroy_stream(queue.handle);
      } catch (const Error&) {
        if (!queue.backend->is_gone()) throw;
      }
    });
  }

  Queue queue;
};

}  // namespace

Queue Queue::after_all(std::span<const FencePtr> fences, Backend& backend,
                       const StreamRef& stream) {
  if (!stream.named()) return backend.attached<OwnStreams>().after(fences);
  if (const Backend* owner = Access::backend(stream); owner && owner != &backend) {
    throw InvalidArgument{
        text("the stream belongs to ", owner->name(), ", but the work is on ", backend.name())};
  }
  const Queue queue{&backend, stream.native()};
  for (const FencePtr& fence : fences) queue.wait(fence);
  return queue;
}

FencePtr behind_all(std::vector<FencePtr> fences) {
  std::erase(fences, nullptr);
  // NOLINTNEXTLINE(modernize-use-ranges): Clang 14 cannot compile GCC's subrange
  fences.erase(std::unique(fences.begin(), fences.end()), fences.end());
  if (fences.size() < 2) return fences.empty() ? nullptr : fences.front();
  return Queue::after_all(fences, fences.front()->backend(), {}).record();
}

void Queue::wait(const FencePtr& fence) const {
  if (fence && !fence->known_done()) backend->wait(handle, fence->handle());
}

}  // namespace detail

bool Event::done() const { return !event_ || event_->done(); }

void Event::synchronize(Patience patience) const {
  detail::synchronize(event_, "an event", patience);
}

Stream::Stream(Device device) {
  const auto place = detail::Place::of(device);
  auto owner = std::make_shared<const detail::StreamOwner>(place.require_backend());
  device_ = place.device;
  backend_ = place.backend;
  native_ = owner->queue.handle;
  named_ = true;
  owner_ = std::move(owner);
}

Event Stream::record() const {
  return detail::Access::event(detail::RecordedEvent::record(*backend_, native_));
}

void Stream::wait(const Event& event) const {
  const detail::FencePtr& fence = detail::Access::fence(event);
  if (fence && !fence->done()) detail::Queue::after(fence, fence->backend(), *this);
}

void Stream::synchronize(Patience patience) const {
  detail::synchronize(detail::RecordedEvent::record(*backend_, native_), "a stream", patience);
}

}  // namespace nock
