/// Turns a row of "kernels/list.hpp" into a GPU's entry point.
#pragma once

#include "gpu/gpu_block.cuh"
#include "kernels/bodies.hpp"

#ifdef __HIP__
// HIP's second launch bound does not count resident blocks as CUDA's does, so it is left out.
#define NOCK_LAUNCH_BOUNDS(threads, resident) __launch_bounds__(threads)
#define NOCK_GRID_CONSTANT
#else
#define NOCK_LAUNCH_BOUNDS(threads, resident) __launch_bounds__(threads, resident)
#define NOCK_GRID_CONSTANT __grid_constant__
#endif

#define NOCK_DEFINE_KERNEL(name, Args, threads, resident)                                     \
  extern "C" __global__ NOCK_LAUNCH_BOUNDS(                                                   \
      threads, resident) void nock_##name(const NOCK_GRID_CONSTANT nock::detail::Args args) { \
    nock::detail::GpuBlock<threads> block;                                                    \
    run_block(args, block);                                                                   \
  }
