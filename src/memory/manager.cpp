#include "memory/manager.hpp"

#include <cstdlib>

#include "device/event_pool.hpp"
#include "device/resolved_device.hpp"
#include "memory/checked/checker.hpp"

namespace nock::detail {

MemoryManager& MemoryManager::of(Backend& backend) {
  // The list only grows, at its end, so readers need no lock and find the usual backends first.
  static constinit std::atomic<MemoryManager*> first = nullptr;
  for (std::atomic<MemoryManager*>* link = &first;;) {
    MemoryManager* manager = link->load(std::memory_order_acquire);
    if (!manager) {
      auto made = std::make_unique<MemoryManager>(backend);
      if (link->compare_exchange_strong(manager, made.get())) return *made.release();
    }
    if (&manager->backend == &backend) return *manager;
    link = &manager->next_;
  }
}

MemoryManager::MemoryManager(Backend& backend)
    : backend(backend),
      quarantine(backend),
      pools{{{backend, all_spaces[0], quarantine},
             {backend, all_spaces[1], quarantine},
             {backend, all_spaces[2], quarantine},
             {backend, all_spaces[3], quarantine}}},
      staging_rings(backend),
      checked_buffers(backend),
      zeros(backend) {
  // Each backend registers the handler, so that it runs before that vendor's own exit handler.
  if (std::atexit(finish_checking_at_exit) != 0) throw std::bad_alloc{};
}

void MemoryManager::release_idle() {
  for (Pool& pool : pools) pool.shrink_to(0);
  staging_rings.trim();
  if (!backend.is_gone()) backend.event_pool().trim();
}

}  // namespace nock::detail

void nock::set_quarantine_limits(Device device, QuarantineLimits limits) {
  detail::Backend& backend = detail::ResolvedDevice::of(device).require_backend();
  detail::MemoryManager::of(backend).quarantine.set_limits(limits);
}
