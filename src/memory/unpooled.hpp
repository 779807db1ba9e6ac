/// Blocks that come straight from a backend, outside a pool's limits. Unlike dropping a pooled
/// block, dropping one of these calls the vendor.
#pragma once

#include "memory/block.hpp"

namespace nock::detail {

/// Allocates exactly `bytes`, with no rounding to a size class.
BlockPtr allocate_unpooled(Backend& backend, Space space, int64_t bytes);

/// Allocates device memory that other processes can open. The backend must support `Ipc`.
BlockPtr allocate_shareable(Backend& backend, int64_t bytes);
/// Returns the IPC memory of a block from `allocate_shareable`, or null for any other allocation.
const Ipc::Mapping* as_shareable(const Allocation& allocation) noexcept;

/// Device memory with unmapped pages on both sides.
struct Guarded {
  /// The block covers whole pages. With `read_only`, its `reader_data` is a read-only mapping.
  BlockPtr block;
  /// Keeps the addresses reserved and unmapped after the block has gone.
  std::shared_ptr<const void> addresses;
};

/// Allocates guarded memory. The backend must support `VirtualMemory`.
Guarded allocate_guarded(Backend& backend, int64_t bytes, bool read_only);

}  // namespace nock::detail
