/// The arguments of the two kernels behind `exclusive_sum`. Both work on tiles of sizes, which lie
/// from 0 to `too_large`, and their sums stop growing at `too_large`.
#pragma once

#include "kernels/launch.hpp"

namespace nock::detail {

/// A size or a sum with this value stands for any value above `size_limit`.
inline constexpr int64_t too_large = size_limit + 1;

/// In a scan, each thread handles `scan_thread_items` sizes, and each block `scan_tile_items`.
inline constexpr int64_t scan_thread_items = 8;
inline constexpr int64_t scan_tile_items = scan_thread_items * block_threads<ScanTilesArgs>;

/// Each block writes the sum of one tile.
struct SumTilesArgs {
  const int64_t* sizes = nullptr;
  int64_t count = 0;
  int64_t* tile_sums = nullptr;

  [[nodiscard]] Grid grid() const noexcept { return {ceil_div(count, scan_tile_items)}; }
};

/// Each block replaces the sizes of one tile by the sums of all sizes before them.
struct ScanTilesArgs {
  int64_t* sizes = nullptr;
  int64_t count = 0;
  /// Holds the sum of the tiles before each tile. It is null if there is only one tile.
  const int64_t* tile_offsets = nullptr;
  /// Receives the sum of all sizes, unless it is null.
  int64_t* total = nullptr;

  [[nodiscard]] Grid grid() const noexcept { return {ceil_div(count, scan_tile_items)}; }
};

}  // namespace nock::detail
