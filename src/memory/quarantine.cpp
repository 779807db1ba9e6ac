#include "memory/quarantine.hpp"

#include <algorithm>
#include <utility>

#include "memory/ipc_hold.hpp"
#include "memory/release_thread.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/log.hpp"
#include "telemetry/trace.hpp"

namespace nock::detail {
namespace {

/// A producer's release callback may call nock, and must not wait for its own collection to end.
constinit thread_local bool is_releasing = false;

}  // namespace

/// Takes the whole backlog, so that vendor calls and releases happen outside the lock. The
/// destructor puts back what is left, and destroys what has finished.
class Quarantine::Pass {
 public:
  explicit Pass(Quarantine& owner) noexcept : owner_(owner) {
    const Lock lock{owner_.mutex_};
    backlog_.append(owner_.backlog_);
  }
  ~Pass() {
    {
      const Lock lock{owner_.mutex_};
      backlog_.append(owner_.backlog_);
      // No work runs on a device that is gone, and no later call would collect.
      if (owner_.backend_.is_gone()) backlog_.move_all_to(finished_);
      owner_.backlog_.append(backlog_);
    }
    const bool was_releasing = std::exchange(is_releasing, true);
    for (; !finished_.empty(); --owner_.size_) {
      const std::unique_ptr<Allocation> allocation{&finished_.pop()};
      owner_.account(*allocation, -1);
    }
    is_releasing = was_releasing;
  }
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  void advance() {
    if (!owner_.backend_.is_gone()) backlog_.advance(owner_.backend_, finished_);
  }

 private:
  Quarantine& owner_;
  Backlog backlog_;
  AllocationList finished_;
};

bool Quarantine::Tally::is_over() const noexcept {
  // With two blocks of any size, one can be filled while the other is read.
  return count > 2 && bytes > std::max<int64_t>(limit, excused);
}

void Quarantine::Tally::excuse(const Backend& backend) noexcept {
  if (!is_over()) return;
  // The margin keeps one call from waiting twice, and small calls from waiting each time.
  excused = bytes + (limit / 16);
  log(LogLevel::warning, size_text(bytes), " of ", owner, " released memory on ", backend.name(),
      " is over the limit of ", size_text(limit),
      ", but the work ahead of it did not end within a second, so the call goes on; if that work "
      "is on a stream that never used the memory, release='stream' avoids the wait");
}

void Quarantine::account(const Allocation& allocation, int sign) noexcept {
  const int64_t own = allocation.counted_bytes();
  count(&Stats::quarantined_bytes, sign * own);
  count(&Stats::live_bytes, -sign * own);
  Tally& tally = own > 0 ? blocks_ : imports_;
  tally.count += sign;
  tally.bytes += sign * (own + allocation.producer_bytes());
  if (tally.bytes <= tally.limit) tally.excused.store(0, std::memory_order_relaxed);
  if (allocation.is_prompt_) prompt_imports_ += sign;
}

void Quarantine::admit(std::unique_ptr<Allocation> allocation) noexcept {
  if (backend_.is_gone()) {
    const Pass releasing_everything{*this};
    return;
  }
  if (!allocation->may_have_unseen_work() &&
      std::ranges::all_of(allocation->uses_, &RecordedEvent::known_done)) {
    return;
  }
  // The release thread may not record the context-wide event.
  if (allocation->may_have_work_on_any_stream()) allocation->is_prompt_ = false;
  const bool is_prompt = allocation->is_prompt_;
  account(*allocation, +1);
  ++size_;
  {
    const Lock lock{mutex_};
    backlog_.add(*allocation.release());
  }
  if (is_prompt) wake_release_thread();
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

void Quarantine::add_consumer(Allocation& allocation, const StreamRef& stream) noexcept {
  const Lock lock{mutex_};
  if (const StreamRef* first = allocation.consumer_stream()) {
    if (!is_same(*first, stream)) allocation.mark_exported();
    return;
  }
  allocation.consumer_stream_ = stream;
  allocation.has_consumer_stream_ = true;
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
  Pass{*this}.advance();
}

void Quarantine::await_room() {
  collect();
  const auto is_over = [&] { return blocks_.is_over() || imports_.is_over(); };
  // Without a permit no fence is recorded, so waiting would not help.
  if (!is_over() || is_releasing || !CollectionPermit{}) return;
  const auto deadline = Clock::now() + std::chrono::seconds{1};
  HostWait wait{"queued work to let go of released memory", std::chrono::hours{1}};
  for (; is_over() && Clock::now() < deadline; collect()) wait.pause();
  blocks_.excuse(backend_);
  imports_.excuse(backend_);
}

void Quarantine::drain(Patience patience) {
  revoke_ipc_holds(INT64_MAX);
  HostWait wait{"queued work that may still use released memory", patience};
  // In a forked child, a thread that was collecting will never put its backlog back.
  for (collect(); size_ > 0 && !is_releasing && !backend_.is_gone(); collect()) wait.pause();
}

void Quarantine::set_limits(const QuarantineLimits& limits) {
  if (limits.own.value_or(0) < 0 || limits.producers.value_or(0) < 0)
    throw InvalidArgument{"a quarantine's limits cannot be negative"};
  blocks_.limit = limits.own.value_or(blocks_.default_limit);
  imports_.limit = limits.producers.value_or(imports_.default_limit);
  blocks_.excused = imports_.excused = 0;
}

std::unique_ptr<Allocation> Quarantine::reuse_on(
    const BoundStream& bound, const std::function<bool(const Allocation&)>& suits) {
  if (size_ == 0) return nullptr;
  const auto is_ordered = [&](const EventPtr& use) {
    return use->known_done() || use->stream() == bound.handle;
  };
  auto found = remove_recent([&](const Allocation& each) {
    return !each.may_have_unseen_work() && suits(each) &&
           std::ranges::all_of(each.uses_, is_ordered);
  });
  if (!found) return nullptr;
  try {
    // The handle may name another stream by now, so wait anyway. On the same stream that is free.
    for (const EventPtr& use : found->uses_) bound.wait(use);
    // Each round adds events, which a stalled stream would let pile up.
    if (found->uses_.size() > 4) found->uses_ = {bound.record()};
  } catch (...) {
    admit(std::move(found));
    throw;
  }
  found->consumer_stream_ = {};
  found->stream_id_ = 0;
  found->escaped_ = false;
  found->stop_watching();
  return found;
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

}  // namespace nock::detail
