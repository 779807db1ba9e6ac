#include "exec/prefix_sum.hpp"

namespace nock::detail {

void exclusive_sum(Submission& work, int64_t* sizes, int64_t count, int64_t* total) {
  // No block waits for another, so the blocks may run in any order, as the host's threads run them.
  int64_t* tile_offsets = nullptr;
  if (const int64_t tiles = ceil_div(count, scan_tile_items); tiles > 1) {
    tile_offsets = reinterpret_cast<int64_t*>(work.temporary(8 * tiles));
    work.launch(SumTilesArgs{sizes, count, tile_offsets});
    exclusive_sum(work, tile_offsets, tiles);
  }
  work.launch(ScanTilesArgs{sizes, count, tile_offsets, total});
}

}  // namespace nock::detail
