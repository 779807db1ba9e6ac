#include "layout/piece.hpp"

namespace nock::detail {
namespace {

/// Tables lie in pinned memory, so a block fetches its entry across the link once.
template <class Entry>
__device__ Entry fetch_entry(const Entry* table) {
  constexpr unsigned words = sizeof(Entry) / sizeof(std::uint64_t);
  __shared__ std::uint64_t shared[words];
  if (threadIdx.x < words) {
    shared[threadIdx.x] = reinterpret_cast<const std::uint64_t*>(table + blockIdx.x)[threadIdx.x];
  }
  __syncthreads();
  Entry entry;
  memcpy(&entry, shared, sizeof entry);
  return entry;
}

}  // namespace

extern "C" __global__ void nock_run_pieces(const Piece* table, std::byte* out) {
  const Piece piece = fetch_entry(table);
  run_piece(piece, out + piece.at, {threadIdx.x, blockDim.x});
}

}  // namespace nock::detail
