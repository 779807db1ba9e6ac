/// Runs a kernel's body on a GPU, for nvcc and for hipcc.
#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
// Not every ROCm installation has hipCUB.
#define NOCK_WITHOUT_CUB
#endif
#ifndef NOCK_WITHOUT_CUB
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#endif

#include "kernels/block.hpp"

namespace nock::detail {

// NOLINTBEGIN(modernize-avoid-c-arrays): shared memory is declared as arrays

/// A thread's view of its block. "kernels/block.hpp" describes its members.
template <unsigned Threads>
class GpuBlock {
 public:
  [[nodiscard]] __device__ int64_t index() const { return blockIdx.x; }
  [[nodiscard]] __device__ DirectMemory memory() const { return {}; }
  [[nodiscard]] __device__ bool is_leader() const { return threadIdx.x == 0; }
  __device__ void sync() const { __syncthreads(); }

  [[nodiscard]] __device__ std::byte* shared() const {
    extern __shared__ uint4 dynamic_shared[];
    return reinterpret_cast<std::byte*>(dynamic_shared);
  }

  template <class Action>
  __device__ __forceinline__ void each_thread(const Action& action) const {
    action(threadIdx.x);
  }

  template <class Action>
  __device__ __forceinline__ void strided(const Action& action) const {
    action(Stride{threadIdx.x, Threads});
  }

  /// Reads a table entry once for the whole block, since tables lie in pinned memory, across the
  /// link to the host.
  template <class T>
  __device__ __forceinline__ T fetch(const T* address) const {
    constexpr unsigned words = sizeof(T) / sizeof(std::uint64_t);
    static_assert(alignof(T) == sizeof(std::uint64_t) && words <= Threads);
    __shared__ std::uint64_t copy[words];
    if (threadIdx.x < words)
      copy[threadIdx.x] = reinterpret_cast<const std::uint64_t*>(address)[threadIdx.x];
    sync();
    T value;
    memcpy(&value, copy, sizeof value);
    return value;
  }

  template <class Value, class Combine>
  __device__ __forceinline__ auto reduce(const Value& value, const Combine& combine) const {
    const auto own = value(Stride{threadIdx.x, Threads});
#ifdef NOCK_WITHOUT_CUB
    return inclusive_scan(own, combine)[Threads - 1];
#else
    using Reduce = cub::BlockReduce<std::remove_const_t<decltype(own)>, Threads>;
    __shared__ typename Reduce::TempStorage storage;
    return Reduce{storage}.Reduce(own, combine);
#endif
  }

  template <class Value, class T, class Combine, class Visit>
  __device__ __forceinline__ void exclusive_scan(const Value& value, T first,
                                                 const Combine& combine, const Visit& visit) const {
    const T own = value(threadIdx.x);
    T before = first;
#ifdef NOCK_WITHOUT_CUB
    const T* sums = inclusive_scan(own, combine);
    if (threadIdx.x > 0) before = combine(first, sums[threadIdx.x - 1]);
#else
    using Scan = cub::BlockScan<T, Threads>;
    __shared__ typename Scan::TempStorage storage;
    Scan{storage}.ExclusiveScan(own, before, first, combine);
#endif
    visit(threadIdx.x, before);
  }

#ifdef NOCK_WITHOUT_CUB
 private:
  /// Returns every thread's running result, in shared memory. Each step doubles the number of
  /// threads that a result covers.
  template <class T, class Combine>
  __device__ const T* inclusive_scan(T own, const Combine& combine) const {
    __shared__ uint4 storage[((Threads * sizeof(T)) + 15) / 16];
    T* sums = reinterpret_cast<T*>(storage);
    sums[threadIdx.x] = own;
    sync();
    for (unsigned distance = 1; distance < Threads; distance *= 2) {
      if (threadIdx.x >= distance) own = combine(sums[threadIdx.x - distance], own);
      sync();
      sums[threadIdx.x] = own;
      sync();
    }
    return sums;
  }
#endif
};

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace nock::detail
