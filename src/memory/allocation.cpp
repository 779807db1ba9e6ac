#include "memory/allocation.hpp"

#include "memory/manager.hpp"
#include "memory/release_thread.hpp"

namespace nock::detail {

void Allocation::used_by(Backend* backend) {
  if (backend && backend->is_asynchronous()) quarantine_ = &MemoryManager::of(*backend).quarantine;
}

bool Allocation::is_used_by(Backend& backend) const {
  return quarantine_ ==
         (backend.is_asynchronous() ? &MemoryManager::of(backend).quarantine : nullptr);
}

void Allocation::mark_exported(const StreamRef& stream) noexcept {
  if (!stream.named() || !quarantine_) return mark_exported();
  quarantine_->add_consumer(*this, stream);
}

void Allocation::return_promptly() {
  if (!quarantine_ || counted_bytes() > 0) return;
  start_release_thread();
  is_prompt_ = true;
}

void Allocation::add_fence(const EventPtr& fence) {
  std::erase_if(uses_, [](const EventPtr& use) { return use->known_done(); });
  uses_.push_back(fence);
  exported_ = abandoned_ = has_consumer_stream_ = false;
}

void Allocation::use_until(const EventPtr& event) {
  if (quarantine_) quarantine_->add_use(*this, event);
}

void Allocation::release(Allocation* allocation) noexcept {
  std::unique_ptr<Allocation> owned{allocation};
  allocation->on_release();
  if (allocation->watcher_) allocation->watcher_->on_release();
  if (allocation->quarantine_) allocation->quarantine_->admit(std::move(owned));
}

KeepAlive::~KeepAlive() {
  for (const AllocationPtr& allocation : allocations_) allocation->abandon();
}

void KeepAlive::add(const AllocationPtr& allocation) {
  // Neighbouring buffers mostly share an allocation, and a repeat does no harm.
  if (allocation && (allocations_.empty() || allocations_.back() != allocation)) {
    allocations_.push_back(allocation);
  }
}

void KeepAlive::ends_with(const EventPtr& event) {
  if (event) {
    for (const AllocationPtr& allocation : allocations_) allocation->use_until(event);
  }
  allocations_.clear();
}

}  // namespace nock::detail
