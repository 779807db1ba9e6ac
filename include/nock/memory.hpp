/// Controls nock's memory pools: their limits, where their memory comes from, and when it is freed.
///
/// Released memory waits in a quarantine while queued work may still use it. A collection makes it
/// reusable once that work has finished.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "nock/device.hpp"
#include "nock/wait.hpp"

namespace nock {

/// How much memory a device's pool may hold.
struct PoolLimits {
  /// The most bytes that the pool may hold: live, quarantined and idle. By default there is no cap.
  std::optional<std::int64_t> cap = {};
  /// The most idle bytes to keep for reuse. The default is 1/32 of the device's memory. For GPU
  /// memory, the default also keeps the pool within 1.5 times its peak use, but allows 64 MiB.
  std::optional<std::int64_t> retain = {};
};

/// Sets the limits of the device's pool. Throws `InvalidArgument` if one is negative.
NOCK_API void set_pool_limits(Device device, PoolLimits limits);

/// How many bytes of released memory may wait for a device's queued work. If more bytes wait, in
/// more than two blocks, a call that allocates or imports waits for that work. After one second it
/// logs a warning and goes on.
struct QuarantineLimits {
  /// nock's own memory, by default 1 GiB.
  std::optional<std::int64_t> own = {};
  /// Imported memory, by default 512 MiB.
  std::optional<std::int64_t> producers = {};
};

/// Sets the limits of the device's quarantine. A GPU's device, pinned and managed memory share one
/// quarantine. Throws `InvalidArgument` if a limit is negative.
NOCK_API void set_quarantine_limits(Device device, QuarantineLimits limits);

/// An engine's own source of memory. Any thread may call it.
class NOCK_API Allocator {
 public:
  virtual ~Allocator() = default;
  /// Returns memory that is aligned to 64 bytes and usable at once on any stream, or null when out
  /// of memory.
  virtual void* allocate(std::int64_t bytes) = 0;
  /// Frees memory from `allocate`. nock calls this only when no queued work uses the memory any
  /// more.
  virtual void deallocate(void* memory, std::int64_t bytes) noexcept = 0;
};

/// Makes the device's pool get its memory from `allocator`. nock keeps the allocator until it has
/// given back the last block. The pool then keeps no idle memory, unless `PoolLimits::retain` is
/// set. Null restores the default. If the allocator returns misaligned memory, or the wrong kind,
/// the call that needed the memory throws `InvalidArgument`.
NOCK_API void set_allocator(Device device, std::shared_ptr<Allocator> allocator);

/// Waits until the quarantine is empty, and then frees all idle memory, including the pinned
/// staging rings. Throws `InvalidArgument` while a `HoldCollections` exists.
NOCK_API void trim(Patience patience = {});

/// Sets a function that can free memory elsewhere, such as in PyTorch's cache. nock keeps `hook`,
/// and calls it once before it lets an allocation fail.
NOCK_API void set_out_of_memory_hook(std::function<void(Device, std::int64_t bytes)> hook);

/// While one of these exists, no thread collects the quarantine or frees device memory. Either
/// would invalidate a CUDA graph capture in progress.
class NOCK_API HoldCollections {
 public:
  HoldCollections() noexcept;
  ~HoldCollections();
  HoldCollections(const HoldCollections&) = delete;
  HoldCollections& operator=(const HoldCollections&) = delete;
};

/// Sets how many threads one copy may use, counting the caller's. 0 restores the default, which is
/// `NOCK_THREADS`, or else up to 12 within the CPU affinity and the cgroup quota. Throws
/// `InvalidArgument` for a number that is negative or too large.
NOCK_API void set_copy_threads(int threads);

namespace detail {
/// Starts the thread that returns producers' memory under `Release::stream`, unless it is running.
/// The Python package passes `spawn`, which must run its argument on a Python thread.
NOCK_API void start_release_thread(const std::function<void(void (*)())>& spawn = {});
}  // namespace detail

}  // namespace nock
