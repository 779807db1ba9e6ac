/// Running pieces, on the side where their source lies.
#pragma once

#include <algorithm>
#include <span>

#include "transfer/plan/plan.hpp"

namespace nock::detail {

enum class Stores {
  cached,
  /// Past the cache. A copy engine is slow to read lines that are still dirty in a core's cache.
  streaming,
};

/// Writes output bytes `begin` to `end` at `out`, on the calling thread.
void pack_on_host(std::span<const CopyOp> ops, int64_t begin, int64_t end, std::byte* out,
                  Stores stores) noexcept;

/// Queues the same on a device. `scratch` is pinned, and must outlive the work. A backend without
/// kernels takes only `CopyKind::copy`.
void pack_on_device(std::span<const CopyOp> ops, int64_t begin, int64_t end, std::byte* out,
                    const BoundStream& stream, Scratch& scratch);

/// Where a plan's output goes.
struct Output {
  std::span<const int64_t> block_ends;
  std::span<const BlockPtr> blocks;

  [[nodiscard]] int64_t bytes() const noexcept {
    return block_ends.empty() ? 0 : block_ends.back();
  }

  /// Calls `visit(begin, end, address)` for each part of the range that lies in one block.
  template <class Visit>
  void for_each_part(int64_t begin, int64_t end, const Visit& visit) const {
    auto index =
        static_cast<std::size_t>(std::ranges::upper_bound(block_ends, begin) - block_ends.begin());
    for (; begin < end; begin = block_ends[index++]) {
      const int64_t block_begin = index == 0 ? 0 : block_ends[index - 1];
      visit(begin, std::min(end, block_ends[index]), blocks[index]->data() + (begin - block_begin));
    }
  }
};

}  // namespace nock::detail
