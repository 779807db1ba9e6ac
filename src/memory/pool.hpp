#pragma once

#include <list>

#include "memory/block.hpp"
#include "nock/memory.hpp"

namespace nock::detail {

class Pool;

/// Memory as the backend, or else `allocator`, handed it out.
struct Slab {
  std::byte* data = nullptr;
  int64_t size = 0;
  std::shared_ptr<Allocator> allocator = {};
};

class PooledBlock final : public Block {
 public:
  PooledBlock(Pool& pool, Backend& backend) : Block(&backend), pool_(pool) {}
  ~PooledBlock() override;

  [[nodiscard]] int64_t pool_bytes() const noexcept override { return slab_.front().size; }

 private:
  friend Pool;
  Pool& pool_;
  /// One node, which returns to the pool's list without allocating.
  std::list<Slab> slab_;
};

/// Caches whole allocations of one space, by size class. A block is never split, so each can go
/// back to the backend whatever happens to its neighbours.
class Pool {
 public:
  /// Returns that member of the backend's `MemoryManager`.
  static Pool& of(Backend& backend, Space space);
  Pool(Backend& backend, Space space, Quarantine& quarantine)
      : backend_(backend), space_(space), quarantine_(quarantine) {}

  /// Collects the quarantine first. With `bound`, only work on that queue may use the block at
  /// once, since earlier work there may still be using it.
  BlockPtr allocate(int64_t bytes, const BoundStream* bound = nullptr);

  /// Neither collects nor frees unless memory is short, so it suits a caller that holds a ring.
  BlockPtr allocate_quietly(int64_t bytes, const BoundStream* bound = nullptr);

  /// For memory that only work on `stream` will use. Where that stream has freed such a block, this
  /// takes it without a collection.
  BlockPtr allocate_in_order(int64_t bytes, StreamHandle stream);

  /// For memory from outside the pool. Retries `attempt` as `allocate` would its own.
  void make_room(int64_t bytes, const std::function<bool()>& attempt);

  /// What `allocate` does besides allocating.
  void reclaim();
  void set_limits(const PoolLimits& limits);
  void set_allocator(std::shared_ptr<Allocator> allocator);
  [[nodiscard]] bool has_allocator() const noexcept { return has_allocator_; }
  /// Returns idle memory to the backend until at most `keep` bytes are left.
  void shrink_to(int64_t keep);

  /// At most an eighth above `bytes`, but for the smallest.
  static int64_t size_class(int64_t bytes) noexcept;

 private:
  friend PooledBlock;

  bool take_idle(int64_t size, PooledBlock& block) noexcept;
  bool take_new(int64_t size, PooledBlock& block);
  std::byte* draw(Allocator* allocator, int64_t size);
  bool retry_under_pressure(int64_t size, const std::function<bool()>& attempt);
  [[nodiscard]] int64_t block_size(int64_t bytes);
  [[nodiscard]] bool owns(const Allocation& allocation, int64_t size) const noexcept;
  [[nodiscard]] int64_t retention();
  void give_back(std::list<Slab>& slab) noexcept;
  void shed_excess();
  [[nodiscard]] int64_t limit();
  [[nodiscard]] std::string shortage(int64_t bytes);

  Backend& backend_;
  Space space_;
  Quarantine& quarantine_;
  ForkSafeMutex mutex_;
  std::shared_ptr<Allocator> allocator_;
  /// Most recently used first.
  std::list<Slab> idle_;
  int64_t idle_bytes_ = 0;
  int64_t reserved_bytes_ = 0;
  std::atomic<int64_t> cap_ = max_bytes;
  /// Negative for the default.
  std::atomic<int64_t> retain_ = -1;
  std::atomic<bool> has_allocator_ = false;
};

}  // namespace nock::detail
