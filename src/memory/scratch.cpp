#include "memory/scratch.hpp"

#include <algorithm>

namespace nock::detail {

std::byte* Scratch::take_bytes(int64_t bytes) {
  bytes = round_up(bytes, buffer_alignment);
  const int64_t last_size = blocks_.empty() ? 0 : blocks_.back()->counted_bytes();
  if (blocks_.empty() || bytes > last_size - used_) {
    const int64_t next_size = std::clamp(2 * last_size, 16 * kib, 4 * mib);
    blocks_.push_back(pool_.allocate_without_collecting(std::max(bytes, next_size)));
    used_ = 0;
  }
  used_ += bytes;
  return blocks_.back()->data() + (used_ - bytes);
}

bool Scratch::holds(const std::byte* address) const noexcept {
  return std::ranges::any_of(blocks_, [&](const BlockPtr& block) {
    const std::less<> below;
    return !below(address, block->data()) && below(address, block->data() + block->counted_bytes());
  });
}

}  // namespace nock::detail
