/// The kernels of the two fault galleries. Each should make `out` twice `in`, and most do not.
#pragma once

#include <cstdint>
#include <vector>

// NOLINTNEXTLINE(*-dcl59-cpp, *-namespace*): each gallery is a program of one file
namespace {

constexpr int count = 1'000'003;
constexpr int threads = 256;
constexpr int blocks = (count + threads - 1) / threads;

__device__ int thread_index() { return static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x); }

__global__ void twice(const int* in, int* out, int n) {
  if (const int i = thread_index(); i < n) out[i] = 2 * in[i];
}

__global__ void twice_reading_on(const int* in, int* out, int n) {
  const int i = thread_index();
  const int value = i <= n ? static_cast<const volatile int*>(in)[i] : 0;
  if (i < n) out[i] = 2 * value;
}

__global__ void twice_writing_on(const int* in, int* out, int n) {
  if (const int i = thread_index(); i <= n) out[i] = i < n ? 2 * in[i] : 0;
}

__global__ void twice_far_away(const int* in, int* out, int n) {
  const int i = thread_index();
  if (i < n) out[i == 7 ? std::int64_t{1} << 38 : i] = 2 * in[i];
}

__global__ void twice_from_first_block(const int* in, int* out, int n) {
  if (const int i = thread_index(); i < n) out[i] = 2 * in[threadIdx.x];
}

/// Each thread loads a value for another thread, and the first block skips the barrier.
__global__ void twice_without_barrier(const int* in, int* out, int n) {
  __shared__ int tile[threads];  // NOLINT(*-avoid-c-arrays): device code
  const int i = thread_index();
  const int mirror = threads - 1 - static_cast<int>(threadIdx.x);
  const int theirs = static_cast<int>(blockIdx.x * blockDim.x) + mirror;
  tile[mirror] = theirs < n ? in[theirs] : 0;
  if (blockIdx.x > 0) __syncthreads();
  if (i < n) out[i] = 2 * tile[threadIdx.x];
}

/// Seventeen threads arrive at a barrier for sixteen.
__global__ void twice_with_wrong_mask(const int* in, int* out, int n) {
  const int i = thread_index();
  const unsigned mask = __ballot_sync(~0U, i < 16);
  if (i <= 16) {
    out[i] = in[i];
    __syncwarp(mask);
  }
  if (i < n) out[i] = 2 * in[i];
}

__global__ void sum_in_float(const int* in, float* sum, int n) {
  float total = 0;
  for (int i = 0; i < n; ++i) total += static_cast<float>(in[i]);
  *sum = total;
}

std::vector<int> multiples_of(int factor, int size = count) {
  std::vector<int> values(size);
  for (int i = 0; i < size; ++i) values[i] = factor * i;
  return values;
}

}  // namespace
