#include "memory/pool.hpp"

#include <algorithm>
#include <bit>

#include "base/strings.hpp"
#include "device/resolved_device.hpp"
#include "memory/checked/checker.hpp"
#include "memory/manager.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/error_handler.hpp"

namespace nock {
namespace detail {
namespace {

constexpr int64_t smallest_block = 512;
/// This limit bounds the linear search for an idle block.
constexpr std::size_t max_idle_blocks = 1024;
/// A pool may reserve this much whatever is in use, since small blocks are not worth freeing.
constexpr int64_t unfitted_bytes = 64 * mib;
/// How long a failing allocation waits for the quarantine.
constexpr std::chrono::seconds pressure_patience{5};

struct OutOfMemoryHook : Hook<void(Device, std::int64_t)> {};

}  // namespace

PooledBlock::~PooledBlock() {
  if (!slab_.empty()) pool_.give_back(slab_);
}

Pool& Pool::of(Backend& backend, Space space) {
  return MemoryManager::of(backend).pools.at(static_cast<std::size_t>(space));
}

int64_t Pool::size_class(int64_t bytes) noexcept {
  if (bytes <= smallest_block) return smallest_block;
  const auto power = static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
  return round_up(bytes, power / 8);
}

BlockPtr Pool::allocate(int64_t bytes, const BoundStream* bound) {
  quarantine_.await_room();
  BlockPtr block = allocate_without_collecting(bytes, bound);
  shed_excess();
  return block;
}

void Pool::reclaim() {
  quarantine_.collect();
  shed_excess();
}

BlockPtr Pool::allocate_in_order(int64_t bytes, StreamHandle stream) {
  const std::uint64_t id = backend_.stream_id(stream);
  const int64_t size = block_size(bytes);
  const auto suits = [&](const Allocation& allocation) { return owns(allocation, size); };
  if (auto freed = id == 0 ? nullptr : quarantine_.reuse_in_order(id, suits)) {
    count(&Stats::pool_hits);
    return make_allocation_ptr(std::unique_ptr<Block>{static_cast<Block*>(freed.release())});
  }
  BlockPtr block = allocate(bytes);
  block->order_on(id);
  return block;
}

BlockPtr Pool::allocate_without_collecting(int64_t bytes, const BoundStream* bound) {
  const int64_t size = block_size(bytes);
  auto block = std::make_unique<PooledBlock>(*this, backend_);
  bool reused = take_idle(size, *block);
  if (!reused && bound) {
    auto pending = quarantine_.reuse_on(
        *bound, [&](const Allocation& allocation) { return owns(allocation, size); });
    reused = pending != nullptr;
    if (reused) block.reset(static_cast<PooledBlock*>(pending.release()));
  }
  count(reused ? &Stats::pool_hits : &Stats::pool_misses);
  if (!reused) fit_to_use(size);
  if (!reused && !take_new(size, *block)) {
    const auto attempt = [&] {
      if (take_idle(size, *block)) return true;
      shrink_to(0);
      return take_new(size, *block);
    };
    if (size > limit() || !retry_under_pressure(size, attempt))
      throw OutOfMemory{out_of_memory_message(bytes)};
  }
  block->set_data(block->slab_.front().data);
  return make_allocation_ptr(std::move(block));
}

void Pool::make_room(int64_t bytes, const std::function<bool()>& attempt) {
  backend_.require_alive();
  quarantine_.await_room();
  const auto attempt_after_shrinking = [&] {
    shrink_to(0);
    return attempt();
  };
  // Asking a driver for more managed memory than the card has can hang it.
  if (bytes <= backend_.capacity(space_) &&
      (attempt() || retry_under_pressure(bytes, attempt_after_shrinking))) {
    return;
  }
  throw OutOfMemory{out_of_memory_message(bytes)};
}

int64_t Pool::block_size(int64_t bytes) {
  backend_.require_alive();
  if (bytes > size_limit) throw OutOfMemory{out_of_memory_message(bytes)};
  // Rounding up must not be what breaks the limit.
  return std::max(std::min(size_class(bytes), limit()), round_up(bytes, buffer_alignment));
}

bool Pool::owns(const Allocation& allocation, int64_t size) const noexcept {
  if (allocation.counted_bytes() != size) return false;
  const auto* block = dynamic_cast<const PooledBlock*>(&allocation);
  return block && &block->pool_ == this;
}

bool Pool::take_idle(int64_t size, PooledBlock& block) noexcept {
  const Lock lock{mutex_};
  const auto found = std::ranges::find_if(
      idle_, [&](const Slab& slab) { return slab.size == size && slab.allocator == allocator_; });
  if (found == idle_.end()) return false;
  block.slab_.splice(block.slab_.end(), idle_, found);
  idle_bytes_ -= size;
  peak_bytes_ = std::max(peak_bytes_, reserved_bytes_ - idle_bytes_);
  count(&Stats::live_bytes, size);
  return true;
}

/// Frees idle slabs of other sizes, so that a new one leaves the pool within one and a half times
/// its peak.
void Pool::fit_to_use(int64_t size) {
  if (!frees_at_once() || retain_ >= 0) return;
  int64_t keep = 0;
  {
    const Lock lock{mutex_};
    const int64_t in_use = reserved_bytes_ - idle_bytes_ + size;
    const int64_t peak = std::max(peak_bytes_, in_use);
    keep = std::max(peak + (peak / 2), unfitted_bytes) - in_use;
  }
  shrink_to(keep);
}

bool Pool::take_new(int64_t size, PooledBlock& block) {
  std::list<Slab> slab{{nullptr, size}};
  const auto reserve = [&](int64_t bytes) {
    const Lock lock{mutex_};
    if (bytes > 0 && reserved_bytes_ + bytes > cap_) return false;
    reserved_bytes_ += bytes;
    if (bytes > 0) slab.front().allocator = allocator_;
    return true;
  };
  // Asking a driver for more managed memory than the card has can hang it.
  if (size > backend_.capacity(space_) || !reserve(size)) return false;
  try {
    slab.front().data = allocate_upstream(slab.front().allocator.get(), size);
  } catch (...) {
    reserve(-size);
    throw;
  }
  if (!slab.front().data) {
    reserve(-size);
    return false;
  }
  block.slab_ = std::move(slab);
  count(&Stats::reserved_bytes, size);
  count(&Stats::live_bytes, size);
  const Lock lock{mutex_};
  peak_bytes_ = std::max(peak_bytes_, reserved_bytes_ - idle_bytes_);
  return true;
}

std::byte* Pool::allocate_upstream(Allocator* allocator, int64_t size) {
  if (!allocator) return driver_pool_ ? driver_pool_->take(size) : backend_.allocate(space_, size);
  const auto give_back = [&](void* memory) { allocator->deallocate(memory, size); };
  std::unique_ptr<void, decltype(give_back)> memory{allocator->allocate(size), give_back};
  if (!memory) return nullptr;
  const PointerAttributes found = backend_.locate(memory.get());
  const bool fits = space_ == Space::pageable
                        ? is_host(found.space)
                        : can_stand_for(found.space, space_) &&
                              (found.space != Space::device || found.owner == &backend_) &&
                              size <= found.end - static_cast<const std::byte*>(memory.get());
  if (!fits || reinterpret_cast<std::uintptr_t>(memory.get()) % buffer_alignment != 0) {
    throw InvalidArgument{str_cat("the allocator for ", backend_.name(), " must return ",
                                  size_text(size), " of its ", space_name(space_),
                                  " memory, aligned to 64 bytes, but returned ",
                                  address_text(memory.get()))};
  }
  return static_cast<std::byte*>(memory.release());
}

void Pool::free_upstream(const Slab& slab) {
  if (slab.allocator) return slab.allocator->deallocate(slab.data, slab.size);
  if (backend_.is_gone()) return;
  if (driver_pool_) return driver_pool_->give_back(slab.data, slab.size);
  backend_.free(space_, slab.data, slab.size);
}

bool Pool::retry_under_pressure(int64_t size, const std::function<bool()>& attempt) {
  if (BackgroundThread::is_current()) return attempt();
  const auto attempt_after_draining = [&] {
    try {
      if (CollectionPermit{}) quarantine_.drain(pressure_patience);
    } catch (const Timeout&) {  // NOLINT(bugprone-empty-catch): `OutOfMemory` names what is left
    }
    stop_watching_freed(backend_);
    return attempt();
  };
  if (attempt() || attempt_after_draining()) return true;
  const auto hook = immortal<OutOfMemoryHook>().get();
  if (hook) (*hook)(backend_.device(), size);
  return hook && attempt_after_draining();
}

int64_t Pool::limit() { return std::min<int64_t>(cap_, backend_.capacity(space_)); }

std::string Pool::out_of_memory_message(int64_t bytes) {
  const int64_t capacity = backend_.capacity(space_);
  const int64_t waiting = quarantine_.own_bytes();
  const Lock lock{mutex_};
  return str_cat("cannot allocate ", size_text(bytes), " of ", space_name(space_), " memory on ",
                 backend_.name(), ": nock holds ", size_text(reserved_bytes_), " there, of ",
                 cap_ < capacity ? "a cap of " : "a total of ", size_text(limit()),
                 waiting > 0 ? str_cat(", and ", size_text(waiting),
                                       " of released memory still waits for queued work")
                             : "",
                 bytes > limit() ? "; retrying cannot help" : "; retry after releasing memory");
}

void Pool::give_back(std::list<Slab>& slab) noexcept {
  count(&Stats::live_bytes, -slab.front().size);
  {
    const Lock lock{mutex_};
    idle_bytes_ += slab.front().size;
    idle_.splice(idle_.begin(), slab);
  }
  // A release makes no vendor call, so a device's excess waits for the next allocation.
  if (!backend_.is_asynchronous()) reporting_errors([&] { shed_excess(); });
}

int64_t Pool::retention() {
  const int64_t chosen = retain_;
  return chosen >= 0 ? chosen : has_allocator_ ? 0 : backend_.capacity(space_) / 32;
}

void Pool::shed_excess() {
  const int64_t keep = retention();
  int64_t idle = 0;
  {
    const Lock lock{mutex_};
    if (idle_bytes_ <= keep && idle_.size() <= max_idle_blocks) return;
    idle = idle_.size() > 2 * max_idle_blocks ? size_limit : idle_bytes_;
  }
  // Where freeing waits for the whole device, a moderate excess waits for a quiet moment.
  const bool can_wait =
      !frees_at_once() && idle / 2 <= keep && backend_.is_asynchronous() && !backend_.is_gone();
  if (!can_wait || quarantine_.device_is_idle()) shrink_to(keep);
}

void Pool::shrink_to(int64_t keep) {
  for (;;) {
    using enum CollectionPermit::Reach;
    const CollectionPermit permit{frees_at_once() ? stream : device};
    if (!permit && backend_.is_asynchronous()) return;
    std::list<Slab> oldest;
    {
      const Lock lock{mutex_};
      if (keep == 0) peak_bytes_ = reserved_bytes_ - idle_bytes_;
      if (idle_bytes_ <= keep && idle_.size() <= max_idle_blocks) return;
      oldest.splice(oldest.end(), idle_, std::prev(idle_.end()));
      idle_bytes_ -= oldest.front().size;
    }
    const Slab slab = oldest.front();
    try {
      free_upstream(slab);
    } catch (...) {
      const Lock lock{mutex_};
      idle_bytes_ += slab.size;
      idle_.splice(idle_.end(), oldest);
      throw;
    }
    count(&Stats::reserved_bytes, -slab.size);
    const Lock lock{mutex_};
    reserved_bytes_ -= slab.size;
  }
}

void Pool::set_limits(const PoolLimits& limits) {
  if (limits.cap.value_or(0) < 0 || limits.retain.value_or(0) < 0) {
    throw InvalidArgument{"a pool's limits cannot be negative"};
  }
  cap_ = std::min(limits.cap.value_or(size_limit), size_limit);
  retain_ = limits.retain.value_or(-1);
  // Idle blocks would otherwise be handed out above the new cap.
  if (limits.cap) shrink_to(0);
  shed_excess();
}

void Pool::set_allocator(std::shared_ptr<Allocator> allocator) {
  {
    const Lock lock{mutex_};
    has_allocator_ = allocator != nullptr;
    allocator_.swap(allocator);
  }
  shrink_to(0);
}

}  // namespace detail

void set_allocator(Device device, std::shared_ptr<Allocator> allocator) {
  const auto location = detail::ResolvedDevice::of(device);
  detail::Pool::of(location.require_backend(), location.space).set_allocator(std::move(allocator));
}

void set_pool_limits(Device device, PoolLimits limits) {
  const auto location = detail::ResolvedDevice::of(device);
  detail::Pool::of(location.require_backend(), location.space).set_limits(limits);
}

void set_out_of_memory_hook(std::function<void(Device, std::int64_t)> hook) {
  detail::immortal<detail::OutOfMemoryHook>().install(std::move(hook));
}

}  // namespace nock
