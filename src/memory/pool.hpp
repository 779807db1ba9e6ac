/// The caching allocator behind nock's buffers.
#pragma once

#include <list>

#include "memory/block.hpp"
#include "nock/memory.hpp"

namespace nock::detail {

class Pool;

/// One whole allocation from the backend, or from `allocator` if that is set.
struct Slab {
  std::byte* data = nullptr;
  int64_t size = 0;
  std::shared_ptr<Allocator> allocator = {};
};

class PooledBlock final : public Block {
 public:
  PooledBlock(Pool& pool, Backend& backend) : Block(&backend), pool_(pool) {}
  ~PooledBlock() override;

  [[nodiscard]] int64_t counted_bytes() const noexcept override { return slab_.front().size; }

 private:
  friend Pool;
  Pool& pool_;
  /// The slab is a list of one node, so that it can return to the pool's list without allocating.
  std::list<Slab> slab_;
};

/// Caches whole allocations of one space, by size class. A block is never split, so each can go
/// back to the backend whatever happens to its neighbours.
class Pool {
 public:
  /// Returns the backend's pool for `space`, which its `MemoryManager` owns.
  static Pool& of(Backend& backend, Space space);
  Pool(Backend& backend, Space space, Quarantine& quarantine)
      : backend_(backend),
        space_(space),
        quarantine_(quarantine),
        driver_pool_(space == Space::device ? backend.driver_pool() : nullptr) {}

  /// Awaits room in the quarantine, then allocates. With `bound`, only work on that stream may use
  /// the block right away, since earlier work there may still be using it.
  BlockPtr allocate(int64_t bytes, const BoundStream* bound = nullptr);

  /// Allocates without collecting or waiting, unless memory is short. That suits a caller that
  /// holds a staging ring.
  BlockPtr allocate_without_collecting(int64_t bytes, const BoundStream* bound = nullptr);

  /// Allocates memory that only work on `stream` will use. If that stream has freed such a block,
  /// the block is reused without a collection.
  BlockPtr allocate_in_order(int64_t bytes, StreamHandle stream);

  /// Runs `attempt`, which allocates outside the pool, and frees memory to retry as `allocate`
  /// does. Throws `OutOfMemory` if it still fails.
  void make_room(int64_t bytes, const std::function<bool()>& attempt);

  /// Collects the quarantine and frees excess idle memory.
  void reclaim();
  void set_limits(const PoolLimits& limits);
  void set_allocator(std::shared_ptr<Allocator> allocator);
  [[nodiscard]] bool has_allocator() const noexcept { return has_allocator_; }
  /// Returns idle memory to the backend until at most `keep` bytes are left.
  void shrink_to(int64_t keep);

  /// Rounds `bytes` up to a block size. That adds at most an eighth, except for the smallest class.
  static int64_t size_class(int64_t bytes) noexcept;

 private:
  friend PooledBlock;

  bool take_idle(int64_t size, PooledBlock& block) noexcept;
  void fit_to_use(int64_t size);
  bool take_new(int64_t size, PooledBlock& block);
  std::byte* allocate_upstream(Allocator* allocator, int64_t size);
  void free_upstream(const Slab& slab);
  /// Returns whether an idle slab can be freed without waiting for the device.
  [[nodiscard]] bool frees_at_once() const noexcept { return driver_pool_ && !has_allocator_; }
  bool retry_under_pressure(int64_t size, const std::function<bool()>& attempt);
  [[nodiscard]] int64_t block_size(int64_t bytes);
  [[nodiscard]] bool owns(const Allocation& allocation, int64_t size) const noexcept;
  [[nodiscard]] int64_t retention();
  void give_back(std::list<Slab>& slab) noexcept;
  void shed_excess();
  [[nodiscard]] int64_t limit();
  [[nodiscard]] std::string out_of_memory_message(int64_t bytes);

  Backend& backend_;
  Space space_;
  Quarantine& quarantine_;
  DriverPool* driver_pool_;
  ForkSafeMutex mutex_;
  std::shared_ptr<Allocator> allocator_;
  /// The most recently used slab comes first.
  std::list<Slab> idle_;
  int64_t idle_bytes_ = 0;
  int64_t reserved_bytes_ = 0;
  /// The most bytes that were live or quarantined at once, since the pool was last emptied.
  int64_t peak_bytes_ = 0;
  std::atomic<int64_t> cap_ = size_limit;
  /// The idle bytes to keep, or a negative number for the default.
  std::atomic<int64_t> retain_ = -1;
  std::atomic<bool> has_allocator_ = false;
};

}  // namespace nock::detail
