/// One launch of a kernel, in the form that every backend takes.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include "base/limits.hpp"
#include "kernels/list.hpp"

namespace nock::detail {

/// Every supported GPU gives a block 48 KiB of shared memory. The rest of that is for the block's
/// own `fetch`, `reduce` and `exclusive_scan`.
inline constexpr unsigned max_shared_bytes = 45 * kib;

/// The part of a launch's shape that depends on its arguments.
struct Grid {
  int64_t blocks = 0;
  /// Each block gets this many bytes from `block.shared()`, up to `max_shared_bytes`.
  unsigned shared_bytes = 0;
};

/// A kernel, its grid and a reference to its arguments. A backend copies the arguments before its
/// `launch` returns.
struct KernelLaunch {
  template <class Args>
  explicit KernelLaunch(const Args& given)
      : kernel(kernel_info<Args>), grid(given.grid()), args(std::as_bytes(std::span{&given, 1})) {
    static_assert(!std::is_null_pointer_v<decltype(kernel_info<Args>)>,
                  "Add a row for this kernel to kernels/list.hpp");
    static_assert(std::is_trivially_copyable_v<Args>);
  }

  KernelInfo kernel;
  Grid grid;
  std::span<const std::byte> args;
};

}  // namespace nock::detail
