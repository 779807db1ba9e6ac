#include "memory/quarantine.hpp"

#include <algorithm>
#include <thread>
#include <utility>

#include "memory/ipc_hold.hpp"
#include "nock/memory.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/error_handler.hpp"
#include "telemetry/trace.hpp"

namespace nock {
namespace {

constinit std::atomic<int> collection_holds = 0;
constinit std::atomic<int> permits = 0;

}  // namespace

HoldCollections::HoldCollections() noexcept {
  ++collection_holds;
  while (permits > 0) std::this_thread::yield();
}

HoldCollections::~HoldCollections() { --collection_holds; }

namespace detail {

bool collections_are_held() noexcept { return collection_holds > 0; }

CollectionPermit::CollectionPermit() noexcept {
  // The count goes up first, so that a `HoldCollections` that starts now waits for this permit.
  ++permits;
  granted_ = collection_holds == 0 && !BackgroundThread::is_current();
}
CollectionPermit::~CollectionPermit() { --permits; }

/// Takes the quarantine's whole list, oldest first, so that vendor calls and releases happen
/// outside the lock. The destructor puts back what is left.
class Quarantine::List {
 public:
  explicit List(Quarantine& owner) noexcept : owner_(owner) {
    const Lock lock{owner_.mutex_};
    while (owner_.first_) move_front(owner_.first_, first_);
  }
  ~List() {
    if (!first_) return;
    const Lock lock{owner_.mutex_};
    Allocation** end = &owner_.first_;
    while (*end) end = &(*end)->next_;
    while (first_) move_front(first_, *end);
  }
  List(const List&) = delete;
  List& operator=(const List&) = delete;

  Allocation*& first() noexcept { return first_; }

  std::unique_ptr<Allocation> remove(Allocation*& link) noexcept {
    std::unique_ptr<Allocation> removed{std::exchange(link, link->next_)};
    owner_.account(*removed, -1);
    return removed;
  }

 private:
  static void move_front(Allocation*& from, Allocation*& to) noexcept {
    Allocation* moved = std::exchange(from, from->next_);
    moved->next_ = std::exchange(to, moved);
  }

  Quarantine& owner_;
  Allocation* first_ = nullptr;
};

void Quarantine::account(const Allocation& allocation, int sign) noexcept {
  const int64_t bytes = allocation.counted_bytes();
  count(&Stats::quarantined_bytes, sign * bytes);
  count(&Stats::live_bytes, -sign * bytes);
  if (bytes == 0) imports_ += sign;
  size_ += sign;
}

void Quarantine::admit(std::unique_ptr<Allocation> allocation) noexcept {
  const bool idle = !allocation->may_have_unseen_work() &&
                    std::ranges::all_of(allocation->uses_, &RecordedEvent::known_done);
  if (backend_.is_gone()) {
    // Calls fail from now on, so none will collect. Release everything, without asking the device.
    List list{*this};
    while (list.first()) list.remove(list.first());
    return;
  }
  if (idle) return;
  account(*allocation, +1);
  const Lock lock{mutex_};
  allocation->next_ = first_;
  first_ = allocation.release();
}

void Quarantine::add_use(Allocation& allocation, const EventPtr& event) {
  EventPtr replaced;  // It is destroyed after the lock is released.
  const Lock lock{mutex_};
  auto& uses = allocation.uses_;
  const auto stale = std::ranges::find_if(
      uses, [&](const EventPtr& use) { return use == event || use->known_done(); });
  if (stale == uses.end()) return uses.push_back(event);
  replaced = std::exchange(*stale, event);
}

bool Quarantine::record_on_own_stream(Allocation& allocation) {
  StreamHandle stream = allocation.consumer_stream_.native();
  try {
    if (backend_.is_capturing(stream)) return false;
    allocation.uses_.push_back(RecordedEvent::record(backend_, stream));
    return true;
  } catch (const DeviceError&) {
    // The error belongs to whoever named the stream, not to the call that happens to collect.
    report_current_exception();
    allocation.abandon();
    return false;
  }
}

void Quarantine::record_events(List& list) {
  const CollectionPermit permit;
  if (!permit) return;
  EventPtr after_all;
  for (Allocation* each = list.first(); each; each = each->next_) {
    if (!each->may_have_unseen_work()) continue;
    if (each->consumer_stream_.named() && !each->abandoned_) {
      if (!record_on_own_stream(*each)) continue;
    } else {
      if (!after_all) {
        after_all = RecordedEvent::record_all(backend_);
        count(&Stats::collections);
      }
      std::erase_if(each->uses_, [](const EventPtr& use) { return use->known_done(); });
      each->uses_.push_back(after_all);
    }
    each->exported_ = false;
    each->abandoned_ = false;
  }
}

void Quarantine::release_finished(List& list) {
  // Behind a stalled stream the list grows long, and each query costs half a microsecond. So once
  // one event of a stream is found pending, its later events are not queried.
  std::vector<std::optional<StreamHandle>> busy;
  const auto is_done = [&](const EventPtr& use) {
    if (std::ranges::find(busy, use->stream()) != busy.end()) return use->known_done();
    if (use->done()) return true;
    busy.push_back(use->stream());
    return false;
  };
  for (Allocation** link = &list.first(); *link;) {
    const Allocation& each = **link;
    if (backend_.is_gone() ||
        (!each.may_have_unseen_work() && std::ranges::all_of(each.uses_, is_done))) {
      list.remove(*link).reset();
    } else {
      link = &(*link)->next_;
    }
  }
}

bool Quarantine::device_is_idle() {
  const CollectionPermit permit;
  if (!permit) return false;
  // Even on an idle device the event may take a moment.
  const EventPtr event = RecordedEvent::record_all(backend_);
  const auto deadline = Clock::now() + std::chrono::microseconds{50};
  while (Clock::now() < deadline) {
    if (event->done()) return true;
  }
  return event->done();
}

void Quarantine::collect() {
  revoke_ipc_holds(4);
  if (size_ == 0) return;
  const TraceRange range{"nock: collect"};
  List list{*this};
  try {
    if (!backend_.is_gone()) record_events(list);
    release_finished(list);
  } catch (const DeviceLost&) {
    release_finished(list);
    throw;
  }
}

void Quarantine::drain(Patience patience) {
  revoke_ipc_holds(INT64_MAX);
  HostWait wait{"queued work that may still use released memory", patience};
  // In a forked child, a thread that was collecting will never put its list back.
  for (collect(); size_ > 0 && !backend_.is_gone(); collect()) wait.pause();
}

std::unique_ptr<Allocation> Quarantine::reuse_on(
    const BoundStream& bound, const std::function<bool(const Allocation&)>& suits) {
  if (size_ == 0) return nullptr;
  const auto ordered = [&](const EventPtr& use) {
    return use->known_done() || use->stream() == bound.handle;
  };
  List list{*this};
  for (Allocation** link = &list.first(); *link; link = &(*link)->next_) {
    Allocation& each = **link;
    if (each.may_have_unseen_work() || !suits(each) || !std::ranges::all_of(each.uses_, ordered))
      continue;
    // The handle may name another stream by now, so wait anyway. On the same stream that is free.
    for (const EventPtr& use : each.uses_) bound.wait(use);
    each.consumer_stream_ = {};
    each.stream_id_ = 0;
    each.escaped_ = false;
    each.stop_watching();
    return list.remove(*link);
  }
  return nullptr;
}

bool await_device(Backend& backend, Allocation& allocation) noexcept {
  EventPtr after_all;
  backend.clean_up([&] {
    if (const CollectionPermit permit; permit) after_all = RecordedEvent::record_all(backend);
    synchronize(after_all, "the device, before memory is freed");
  });
  const bool is_idle = after_all && after_all->known_done();
  if (!is_idle) allocation.mark_exported();
  return is_idle;
}

}  // namespace detail
}  // namespace nock
