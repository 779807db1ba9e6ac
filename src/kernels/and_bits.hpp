/// The arguments of the kernel that gives a validity bitmap the nulls of another.
#pragma once

#include "kernels/launch.hpp"

namespace nock::detail {

/// Bit `begin + i` of the result is set if that of `own` is, and bit `other_begin + i` of `other`.
struct AndBitsArgs {
  static constexpr int64_t tile_bytes = 4096;

  [[nodiscard]] Grid grid() const noexcept {
    return {ceil_div(ceil_div(begin + rows, 8), tile_bytes)};
  }

  /// A null pointer stands for a bitmap without nulls.
  const std::byte* own = nullptr;
  int64_t begin = 0;
  const std::byte* other = nullptr;
  int64_t other_begin = 0;
  int64_t rows = 0;
  /// Unless this is null, it receives the result. Its bits outside the rows are clear.
  std::byte* out = nullptr;
  /// Unless this is null, each block writes whether it cleared a bit that `own` has.
  bool* has_cleared = nullptr;
};

}  // namespace nock::detail
