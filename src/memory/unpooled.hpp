/// Blocks that come straight from a backend, outside a pool's limits. Unlike any other, dropping
/// one calls the vendor.
#pragma once

#include "memory/block.hpp"

namespace nock::detail {

/// An allocation of exactly that size.
BlockPtr allocate_unpooled(Backend& backend, Space space, int64_t bytes);

/// Device memory that other processes can open. The backend must have a `Ipc`.
BlockPtr allocate_shareable(Backend& backend, int64_t bytes);
/// Null unless the allocation is one of those.
const Ipc::Memory* as_shareable(const Allocation& allocation) noexcept;

/// Device memory with unmapped pages on both sides.
struct Guarded {
  /// Whole pages. With `read_only`, its `shared_data` cannot be written through.
  BlockPtr block;
  /// Keeps the addresses unmapped after the block has gone.
  std::shared_ptr<const void> addresses;
};

/// The backend must have a `VirtualMemory`.
Guarded allocate_guarded(Backend& backend, int64_t bytes, bool read_only);

}  // namespace nock::detail
