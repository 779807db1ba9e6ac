#include "memory/staging_ring.hpp"

#include <exception>

#include "base/strings.hpp"
#include "telemetry/counters.hpp"

namespace nock::detail {

class Rings {
 public:
  explicit Rings(Backend& backend) : backend_(backend) {}

  Ring& take() {
    HostWait wait{"another transfer to finish with a staging ring"};
    for (;; wait.pause()) {
      backend_.require_alive();
      for (Ring& ring : rings_) {
        if (try_with(ring, [&] { ring.prepare(backend_); })) return ring;
      }
    }
  }

  void trim() {
    for (Ring& ring : rings_) {
      if (try_with(ring, [&] { unpin(ring); })) ring.taken_ = false;
    }
  }

 private:
  /// Takes the ring, unless it is taken or `action` throws.
  template <class Action>
  static bool try_with(Ring& ring, const Action& action) {
    if (ring.taken_.exchange(true)) return false;
    try {
      action();
    } catch (...) {
      ring.taken_ = false;
      throw;
    }
    return true;
  }

  void unpin(Ring& ring) {
    if (!ring.memory_) return;
    if (!backend_.is_gone()) {
      ring.settle();
      backend_.free(Space::pinned, ring.memory_, Ring::capacity);
    }
    ring.memory_ = nullptr;
    count(&Stats::staging_bytes, -Ring::capacity);
  }

  Backend& backend_;
  std::array<Ring, 2> rings_;
};

void Ring::prepare(Backend& backend) {
  if (!queue_.backend) queue_ = {&backend, backend.create_stream()};
  if (unsettled_) settle();
  if (memory_) return;
  memory_ = backend.allocate(Space::pinned, capacity);
  if (!memory_) {
    throw OutOfMemory{text("cannot pin ", size_text(capacity), " to stage copies for ",
                           backend.name(), "; retry after releasing memory")};
  }
  count(&Stats::staging_bytes, capacity);
}

void Ring::settle() {
  synchronize(queue_.record(), "a staging ring to drain");
  marks_.clear();
  tail_ = head_;
  unsettled_ = false;
}

FencePtr Ring::advance_to(int64_t position) {
  head_ = round_up(position, granule);
  marks_.push_back({head_, queue_.record()});
  return marks_.back().fence;
}

bool Ring::reclaim() {
  if (marks_.empty() || !marks_.front().fence->done()) return false;
  tail_ = marks_.front().position;
  marks_.pop_front();
  return true;
}

RingLease::RingLease(Backend& backend)
    : ring_(backend.attached<Rings>().take()), exceptions_at_start_(std::uncaught_exceptions()) {}

RingLease::~RingLease() {
  if (std::uncaught_exceptions() > exceptions_at_start_) ring_.unsettled_ = true;
  ring_.taken_ = false;
}

void trim_rings(Backend& backend) { backend.attached<Rings>().trim(); }

}  // namespace nock::detail
