/// The blocks that a copy writes, addressed as one run of bytes.
#pragma once

#include <algorithm>
#include <span>

#include "memory/block.hpp"

namespace nock::detail {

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
