#include "kernels/tensor_work.hpp"

#include <algorithm>
#include <array>
#include <atomic>

namespace nock::detail {
namespace {

template <bool IsPlain>
void run_tile(const TileArgs& args, int64_t block) noexcept {
  alignas(8) std::array<std::byte, TileArgs::tile_bytes> cells;  // NOLINT(*-member-init)
  const Tile<IsPlain> tile{args, static_cast<unsigned>(block), cells.data()};
  std::uint64_t fault = TileArgs::no_fault;
  for (unsigned thread = 0; thread < TileArgs::threads; ++thread) {
    fault =
        std::min(fault, tile.fill(args.slices + tile.first_slice(), tile.slice_count(), thread));
  }
  tile.drain(0, 1);
  const std::atomic_ref first_error{*args.first_error};
  for (std::uint64_t seen = first_error;
       fault < seen && !first_error.compare_exchange_weak(seen, fault);) {
  }
}

}  // namespace

int64_t blocks_of(const TensorWork& work) {
  return std::visit([](const auto& each) { return each.blocks(); }, work);
}

void run_on_host(const TensorWork& work, int64_t block) noexcept {
  if (const auto* args = std::get_if<TileArgs>(&work)) {
    return args->is_plain ? run_tile<true>(*args, block) : run_tile<false>(*args, block);
  }
  if (const auto* restride = std::get_if<Restride>(&work)) return run_block(*restride, block, {});
  for (int64_t thread = 0; thread < RowLengths::threads; ++thread) {
    run_thread(*std::get_if<RowLengths>(&work), (block * RowLengths::threads) + thread);
  }
}

}  // namespace nock::detail
