#include "memory/staging_ring.hpp"

#include <exception>

#include "base/strings.hpp"
#include "memory/manager.hpp"
#include "telemetry/counters.hpp"

namespace nock::detail {

template <class Action>
bool StagingRings::try_with(StagingRing& ring, const Action& action) {
  if (ring.taken_.exchange(true)) return false;
  try {
    action();
  } catch (...) {
    ring.taken_ = false;
    throw;
  }
  return true;
}

StagingRing& StagingRings::take() {
  HostWait wait{"another transfer to finish with a staging ring"};
  for (;; wait.pause()) {
    backend_.require_alive();
    for (StagingRing& ring : rings_) {
      if (try_with(ring, [&] { ring.prepare(backend_); })) return ring;
    }
  }
}

void StagingRings::trim() {
  for (StagingRing& ring : rings_) {
    if (try_with(ring, [&] { unpin(ring); })) ring.taken_ = false;
  }
}

void StagingRings::unpin(StagingRing& ring) {
  if (!ring.memory_) return;
  if (!backend_.is_gone()) {
    ring.settle();
    backend_.free(Space::pinned, ring.memory_, StagingRing::capacity);
  }
  ring.memory_ = nullptr;
  count(&Stats::staging_bytes, -StagingRing::capacity);
}

void StagingRing::prepare(Backend& backend) {
  if (!stream_.backend) stream_ = {&backend, backend.create_stream()};
  if (unsettled_) settle();
  if (memory_) return;
  memory_ = backend.allocate(Space::pinned, capacity);
  if (!memory_) {
    throw OutOfMemory{str_cat("cannot pin ", size_text(capacity), " to stage copies for ",
                              backend.name(), "; retry after releasing memory")};
  }
  count(&Stats::staging_bytes, capacity);
}

void StagingRing::settle() {
  synchronize(stream_.record(), "a staging ring to drain");
  marks_.clear();
  tail_ = head_;
  unsettled_ = false;
}

void StagingRing::advance_to(int64_t position, EventPtr event) {
  head_ = round_up(position, granule);
  marks_.push_back({head_, std::move(event)});
}

bool StagingRing::free_oldest() {
  if (marks_.empty() || !marks_.front().event->done()) return false;
  tail_ = marks_.front().position;
  marks_.pop_front();
  return true;
}

StagingRingLock::StagingRingLock(Backend& backend)
    : ring_(MemoryManager::of(backend).staging_rings.take()),
      exceptions_at_start_(std::uncaught_exceptions()) {}

StagingRingLock::~StagingRingLock() {
  if (std::uncaught_exceptions() > exceptions_at_start_) ring_.unsettled_ = true;
  ring_.taken_ = false;
}

}  // namespace nock::detail
