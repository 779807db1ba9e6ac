#include "kernels.hpp"

namespace nock::test {
namespace {

__global__ void stall(const volatile int* released) {
  for (int turn = 0; turn < 50'000 && *released == 0; ++turn) __nanosleep(100'000);
}

__global__ void write(int* address) { *address = 1; }

}  // namespace

cudaError_t launch_stall(cudaStream_t stream, const volatile int* released) {
  stall<<<1, 1, 0, stream>>>(released);
  return cudaGetLastError();
}

void (*const write_one)(int*) = write;

}  // namespace nock::test
