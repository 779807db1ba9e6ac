/// A list of released allocations, which a release can add to without allocating memory.
#pragma once

#include <utility>

#include "memory/allocation.hpp"

namespace nock::detail {

/// Links allocations through their own members, oldest first. It does not own them.
class AllocationList {
 public:
  AllocationList() = default;
  AllocationList(const AllocationList&) = delete;
  AllocationList& operator=(const AllocationList&) = delete;

  [[nodiscard]] bool empty() const noexcept { return oldest_ == nullptr; }
  [[nodiscard]] Allocation& oldest() const noexcept { return *oldest_; }

  void push(Allocation& allocation) noexcept { link(allocation, allocation); }
  Allocation& pop() noexcept { return remove(*oldest_); }
  /// Moves all of `newer` to the end of this list.
  void append(AllocationList& newer) noexcept {
    if (newer.empty()) return;
    link(*std::exchange(newer.oldest_, nullptr), *std::exchange(newer.newest_, nullptr));
  }

  /// Removes an allocation that `suits` accepts, or returns null. It looks at the newest few only.
  template <class Suits>
  Allocation* remove_recent(const Suits& suits) noexcept {
    Allocation* each = newest_;
    for (int looked = 0; each && looked < 32; ++looked, each = each->older_) {
      if (suits(std::as_const(*each))) return &remove(*each);
    }
    return nullptr;
  }

 private:
  void link(Allocation& first, Allocation& last) noexcept {
    first.older_ = newest_;
    last.newer_ = nullptr;
    (newest_ ? newest_->newer_ : oldest_) = &first;
    newest_ = &last;
  }

  Allocation& remove(Allocation& allocation) noexcept {
    (allocation.older_ ? allocation.older_->newer_ : oldest_) = allocation.newer_;
    (allocation.newer_ ? allocation.newer_->older_ : newest_) = allocation.older_;
    return allocation;
  }

  Allocation* oldest_ = nullptr;
  Allocation* newest_ = nullptr;
};

}  // namespace nock::detail
