/// The probe of the atomics as a kernel. hipcc only compiles it.
#include "gpu/gpu_block.cuh"
// HIP's own header has to come first.
#include "atomics_probe.hpp"

namespace nock::test {

extern "C" __global__ void probe(Tallies* tallies) {
  detail::GpuBlock<probe_threads> block;
  run_probe(*tallies, block);
}

#ifndef __HIP__
int launch_probe(Tallies* tallies) {
  probe<<<probe_blocks, probe_threads, sizeof(std::uint32_t)>>>(tallies);
  return cudaDeviceSynchronize();
}
#endif

}  // namespace nock::test
