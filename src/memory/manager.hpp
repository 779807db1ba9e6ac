/// Everything that nock keeps about one backend's memory.
#pragma once

#include <array>
#include <atomic>

#include "memory/checked/registry.hpp"
#include "memory/pool.hpp"
#include "memory/quarantine.hpp"
#include "memory/staging_ring.hpp"
#include "memory/zeros.hpp"

namespace nock::detail {

/// Each backend gets one of these on first use. Like the backend, it is never destroyed.
class MemoryManager {
 public:
  static MemoryManager& of(Backend& backend);

  /// Use `of`.
  explicit MemoryManager(Backend& backend);

  /// Returns the idle blocks, the staging rings and the spare events to the backend.
  void release_idle();

  Backend& backend;
  Quarantine quarantine;
  /// The index is a `Space`.
  std::array<Pool, all_spaces.size()> pools;
  StagingRings staging_rings;
  CheckedRegistry checked_buffers;
  Zeros zeros;

 private:
  std::atomic<MemoryManager*> next_ = nullptr;
};

}  // namespace nock::detail
