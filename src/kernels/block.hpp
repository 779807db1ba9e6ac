/// The interface between a kernel's body and the thread block that runs it.
///
/// A body is written once, as `template <class Block> void run_block(const Args&, Block& block)`.
/// On a GPU every thread of the block runs it, and `Block` is `GpuBlock`. On the CPU and in the
/// simulator one host thread runs it for the whole block, and `Block` is `HostBlock`. So a thread's
/// own work goes in the functions that it passes to the block, which has these members:
///
///     index()                      The block's number in the grid.
///     shared()                     Its shared memory, aligned to 16 bytes.
///     memory()                     Turns a device address into one that the body can use.
///     each_thread(f)               Calls f(thread) for every thread.
///     strided(f)                   Calls f(Stride), so that the calls cover every element once.
///     sync()                       Lets all threads see what each has written so far.
///     is_leader()                  Is true for one thread, which writes the block's result.
///     fetch(pointer)               Loads one value for all threads, with a single read.
///     reduce(f, op)                Combines the results of f(Stride) by op, for the leader.
///     exclusive_scan(f, first, op, g)
///                                  Calls g(thread, before), where before combines `first` with
///                                  the results of f(thread) for all earlier threads.
///
/// A body calls `fetch`, `reduce` and `exclusive_scan` at most once between two calls of `sync`.
#pragma once

#include "types/element.hpp"

namespace nock::detail {

/// The elements that one thread handles: all of them on the host, every nth in a kernel.
struct Stride {
  int64_t first = 0;
  int64_t step = 1;
};

/// Memory whose addresses can be used as they are. The simulator instead translates each address,
/// and checks that `count` elements lie there. So a body must pass every device pointer through
/// `readable` or `writable`.
struct DirectMemory {
  template <class T>
  NOCK_HOST_DEVICE const T* readable(const T* address, int64_t /*count*/ = 0) const {
    return address;
  }
  template <class T>
  NOCK_HOST_DEVICE T* writable(T* address, int64_t /*count*/) const {
    return address;
  }
};

}  // namespace nock::detail
