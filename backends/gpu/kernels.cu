/// nock's kernels, for nvcc and for hipcc.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define NOCK_GRID_CONSTANT
// HIP's second bound counts something else.
#define NOCK_FOUR_BLOCKS __launch_bounds__(threads_per_block)
#else
#include <cub/block/block_reduce.cuh>
#define NOCK_GRID_CONSTANT __grid_constant__
#define NOCK_FOUR_BLOCKS __launch_bounds__(threads_per_block, 4)
#endif

#include "block_size.hpp"
#include "kernels/check.hpp"
#include "kernels/copy.hpp"
#include "kernels/restride.hpp"
#include "kernels/row_lengths.hpp"
#include "kernels/tile.hpp"

namespace nock::detail {
namespace {

/// Tables lie in pinned memory, so a block fetches its entry across the link once.
template <class Entry>
__device__ Entry fetch_entry(const Entry* table) {
  constexpr unsigned words = sizeof(Entry) / sizeof(std::uint64_t);
  __shared__ std::uint64_t shared[words];  // NOLINT(modernize-avoid-c-arrays): device code
  if (threadIdx.x < words) {
    shared[threadIdx.x] = reinterpret_cast<const std::uint64_t*>(table + blockIdx.x)[threadIdx.x];
  }
  __syncthreads();
  Entry entry;
  memcpy(&entry, shared, sizeof entry);
  return entry;
}

}  // namespace

/// Its address tells whether the context is still there. An allocation would count as a leak.
extern "C" {
__device__ char nock_sentinel;
}

extern "C" __global__ void nock_run_pieces(const CopyOp* table, std::byte* out) {
  const CopyOp op = fetch_entry(table);
  run_copy_op(op, out + op.at, {threadIdx.x, threads_per_block});
}

extern "C" __global__ NOCK_FOUR_BLOCKS void nock_run_rules(const Check* table, CheckResult* out) {
#ifdef __HIP__
  // Not every ROCm has CUB's counterpart.
  __shared__ std::uint64_t words[threads_per_block * sizeof(CheckResult) /
                                 sizeof(std::uint64_t)];  // NOLINT(modernize-avoid-c-arrays)
  auto* results = reinterpret_cast<CheckResult*>(words);
  results[threadIdx.x] = run_check(fetch_entry(table), {threadIdx.x, threads_per_block});
  for (unsigned half = threads_per_block / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) results[threadIdx.x].merge(results[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) out[blockIdx.x] = results[0];
#else
  using Reduce = cub::BlockReduce<CheckResult, threads_per_block>;
  __shared__ Reduce::TempStorage storage;
  const CheckResult own = run_check(fetch_entry(table), {threadIdx.x, threads_per_block});
  const CheckResult all =
      Reduce{storage}.Reduce(own, [](CheckResult left, const CheckResult& right) {
        left.merge(right);
        return left;
      });
  if (threadIdx.x == 0) out[blockIdx.x] = all;
#endif
}

static_assert(TileArgs::threads == threads_per_block && RowLengths::threads == threads_per_block &&
              Restride::threads == threads_per_block);

namespace {

template <bool IsPlain>
__device__ __forceinline__ void run_tile(const TileArgs& args) {
  constexpr unsigned words = sizeof(ColumnSlice) / sizeof(std::uint64_t);
  // NOLINTBEGIN(modernize-avoid-c-arrays): device code
  __shared__ std::uint64_t cells[TileArgs::tile_bytes / sizeof(std::uint64_t)];
  __shared__ std::uint64_t slices[TileArgs::most_slots * words];
  // NOLINTEND(modernize-avoid-c-arrays)
  const Tile<IsPlain> tile{args, blockIdx.x, reinterpret_cast<std::byte*>(cells)};
  const unsigned count = tile.slice_count();
  const auto* table = reinterpret_cast<const std::uint64_t*>(args.slices + tile.first_slice());
  for (unsigned i = threadIdx.x; i < count * words; i += threads_per_block) slices[i] = table[i];
  __syncthreads();
  const std::uint64_t fault =
      tile.fill(reinterpret_cast<const ColumnSlice*>(slices), count, threadIdx.x);
  if (fault != TileArgs::no_fault)
    atomicMin(reinterpret_cast<unsigned long long*>(args.first_error), fault);
  __syncthreads();
  tile.drain(threadIdx.x, threads_per_block);
}

}  // namespace

extern "C" __global__ NOCK_FOUR_BLOCKS void nock_tile(const NOCK_GRID_CONSTANT TileArgs args) {
  run_tile<true>(args);
}

extern "C" __global__ __launch_bounds__(threads_per_block) void nock_tile_any(
    const NOCK_GRID_CONSTANT TileArgs args) {
  run_tile<false>(args);
}

extern "C" __global__ void nock_scan_rows(const NOCK_GRID_CONSTANT RowLengths scan) {
  run_thread(scan, (int64_t{blockIdx.x} * threads_per_block) + threadIdx.x);
}

extern "C" __global__ void nock_restride(const NOCK_GRID_CONSTANT Restride work) {
  run_block(work, blockIdx.x, {threadIdx.x, threads_per_block});
}

}  // namespace nock::detail
