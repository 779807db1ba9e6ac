#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "nock/device.hpp"
#include "nock/wait.hpp"

namespace nock {

struct PoolLimits {
  /// The most that the pool may hold: live, quarantined and idle. No value: no cap.
  std::optional<std::int64_t> cap = {};
  /// Idle bytes kept for reuse. No value: a thirty-second of the device's memory.
  std::optional<std::int64_t> retain = {};
};

NOCK_API void set_pool_limits(Device device, PoolLimits limits);

/// An engine's own source of memory. Any thread may call it.
class NOCK_API Allocator {
 public:
  virtual ~Allocator() = default;
  /// Aligned to 64 bytes, and usable at once on any stream. Null when out of memory.
  virtual void* allocate(std::int64_t bytes) = 0;
  /// No queued work uses the memory any more.
  virtual void deallocate(void* memory, std::int64_t bytes) noexcept = 0;
};

/// Makes the device's pool draw on `allocator`, which is kept until its last block is back. The
/// pool then retains nothing, unless its limits say otherwise. Null restores the default.
NOCK_API void set_allocator(Device device, std::shared_ptr<Allocator> allocator);

/// Waits for the quarantine to drain, then returns all idle memory, pinned rings included.
NOCK_API void trim(Patience patience = {});

/// `hook` runs once before an allocation fails, to free memory elsewhere (PyTorch's cache, say).
NOCK_API void set_out_of_memory_hook(std::function<void(Device, std::int64_t bytes)> hook);

/// While one exists, no thread collects the quarantine or frees device memory. Either would
/// destroy a CUDA graph capture in progress.
class NOCK_API HoldCollections {
 public:
  HoldCollections() noexcept;
  ~HoldCollections();
  HoldCollections(const HoldCollections&) = delete;
  HoldCollections& operator=(const HoldCollections&) = delete;
};

/// How many threads, the caller's included, one copy may use. 0 restores the default:
/// `NOCK_THREADS`, or else up to 12 within the CPU affinity and the cgroup quota.
NOCK_API void set_copy_threads(int threads);

}  // namespace nock
