/// A bump allocator for the tables that describe one call's work.
#pragma once

#include <algorithm>
#include <span>

#include "memory/pool.hpp"

namespace nock::detail {

/// Short-lived host memory for tables, carved from a pool's blocks.
class Scratch {
 public:
  explicit Scratch(Pool& pool) : pool_(pool) {}

  /// Returns `count` uninitialised elements, aligned to 64 bytes.
  template <class T>
  std::span<T> take(int64_t count) {
    if (count == 0) return {};
    std::byte* bytes = take_bytes(saturating_product(count, sizeof(T)));
    return {reinterpret_cast<T*>(bytes), static_cast<std::size_t>(count)};
  }

  template <class T>
  std::span<T> copy_of(const std::vector<T>& table) {
    const std::span<T> copy = take<T>(std::ssize(table));
    std::ranges::copy(table, copy.begin());
    return copy;
  }

  [[nodiscard]] bool holds(const std::byte* address) const noexcept;
  [[nodiscard]] const std::vector<BlockPtr>& blocks() const noexcept { return blocks_; }

 private:
  std::byte* take_bytes(int64_t bytes);

  Pool& pool_;
  std::vector<BlockPtr> blocks_;
  int64_t used_ = 0;
};

}  // namespace nock::detail
