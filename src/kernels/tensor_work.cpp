#include "kernels/tensor_work.hpp"

#include <algorithm>
#include <array>
#include <atomic>

namespace nock::detail {
namespace {

template <bool IsPlain>
void run_tile(const Tiling& tiling, int64_t block) noexcept {
  alignas(8) std::array<std::byte, Tiling::tile_bytes> cells;  // NOLINT(*-member-init)
  const Tile<IsPlain> tile{tiling, static_cast<unsigned>(block), cells.data()};
  std::uint64_t fault = Tiling::no_fault;
  for (unsigned thread = 0; thread < Tiling::threads; ++thread) {
    fault = std::min(fault,
                     tile.fill(tiling.strands + tile.first_strand(), tile.strand_count(), thread));
  }
  tile.drain(0, 1);
  const std::atomic_ref verdict{*tiling.verdict};
  for (std::uint64_t seen = verdict; fault < seen && !verdict.compare_exchange_weak(seen, fault);) {
  }
}

}  // namespace

int64_t blocks_of(const TensorWork& work) {
  return std::visit([](const auto& each) { return each.blocks(); }, work);
}

void run_on_host(const TensorWork& work, int64_t block) noexcept {
  if (const auto* tiling = std::get_if<Tiling>(&work)) {
    return tiling->is_plain ? run_tile<true>(*tiling, block) : run_tile<false>(*tiling, block);
  }
  if (const auto* restride = std::get_if<Restride>(&work)) return run_block(*restride, block, {});
  for (int64_t thread = 0; thread < RowScan::threads; ++thread) {
    run_thread(*std::get_if<RowScan>(&work), (block * RowScan::threads) + thread);
  }
}

}  // namespace nock::detail
