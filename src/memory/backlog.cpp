#include "memory/backlog.hpp"

#include <algorithm>

#include "memory/collection_permit.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/error_handler.hpp"

namespace nock::detail {
namespace {

/// Each of these returns null if the fence must wait for a later collection.
EventPtr fence_on_device(Backend& backend) {
  const CollectionPermit permit;
  if (!permit) return nullptr;
  EventPtr fence = RecordedEvent::record_all(backend);
  count(&Stats::collections);
  return fence;
}

EventPtr fence_on_stream(Backend& backend, StreamHandle stream) {
  const CollectionPermit permit{CollectionPermit::Reach::stream};
  if (!permit || backend.is_capturing(stream)) return nullptr;
  EventPtr fence = RecordedEvent::record(backend, stream);
  // The stream's own thread may have just begun a capture, whose events must not be queried.
  return backend.is_capturing(stream) ? nullptr : fence;
}

}  // namespace

std::optional<Backlog::Awaited> Backlog::awaited_by(const Allocation& allocation) noexcept {
  if (allocation.may_have_work_on_any_stream()) return Awaited{false, std::nullopt};
  if (const StreamRef* stream = allocation.consumer_stream())
    return Awaited{false, stream->native()};
  for (const EventPtr& use : allocation.uses()) {
    if (!use->known_done()) return Awaited{true, use->stream()};
  }
  return std::nullopt;
}

Backlog::Queue* Backlog::find(const Awaited& awaited) noexcept {
  const auto found = std::ranges::find(queues_, awaited, &Queue::awaited);
  return found == queues_.end() ? nullptr : &*found;
}

void Backlog::append(Backlog& newer) noexcept {
  arrivals_.append(newer.arrivals_);
  if (queues_.empty()) return queues_.splice(queues_.end(), newer.queues_);
  for (auto next = newer.queues_.begin(); next != newer.queues_.end();) {
    const auto queue = next++;
    if (Queue* same = find(queue->awaited)) {
      same->entries.append(queue->entries);
    } else {
      queues_.splice(queues_.end(), newer.queues_, queue);
    }
  }
}

bool Backlog::move_oldest(AllocationList& from, AllocationList& finished) {
  AllocationList* to = &finished;
  if (const auto awaited = awaited_by(from.oldest())) {
    Queue* queue = find(*awaited);
    if (!queue) {
      queue = &queues_.emplace_back();
      queue->awaited = *awaited;
    }
    to = &queue->entries;
  }
  if (to == &from) return false;
  to->push(from.pop());
  return true;
}

void Backlog::fence(Backend& backend, Queue& queue, AllocationList& finished) {
  const auto& stream = queue.awaited.stream;
  EventPtr event;
  try {
    event = stream ? fence_on_stream(backend, *stream) : fence_on_device(backend);
  } catch (const DeviceError&) {
    if (!stream) throw;
    // The error belongs to whoever named the stream, not to the call that happens to collect.
    report_current_exception();
    for (; !queue.entries.empty(); move_oldest(queue.entries, finished))
      queue.entries.oldest().abandon();
  }
  for (; event && !queue.entries.empty(); move_oldest(queue.entries, finished))
    queue.entries.oldest().add_fence(event);
}

void Backlog::advance(Backend& backend, AllocationList& finished) {
  while (!arrivals_.empty()) move_oldest(arrivals_, finished);
  for (Queue& queue : queues_) {
    if (!queue.awaited.is_recorded && !queue.entries.empty()) fence(backend, queue, finished);
  }
  for (Queue& queue : queues_) {
    for (bool has_moved = queue.awaited.is_recorded; has_moved && !queue.entries.empty();) {
      for (const EventPtr& use : queue.entries.oldest().uses()) {
        if (!use->done()) break;
      }
      has_moved = move_oldest(queue.entries, finished);
    }
  }
  queues_.remove_if([](const Queue& queue) { return queue.entries.empty(); });
}

void Backlog::move_all_to(AllocationList& finished) noexcept {
  for (Queue& queue : queues_) finished.append(queue.entries);
  finished.append(arrivals_);
}

}  // namespace nock::detail
