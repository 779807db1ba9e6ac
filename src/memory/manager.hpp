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

/// Owns a backend's pools, quarantine and other memory state. It is created on first use and, like
/// the backend, never destroyed.
class MemoryManager {
 public:
  static MemoryManager& of(Backend& backend);

  /// Use `of` instead.
  explicit MemoryManager(Backend& backend);

  /// Returns the idle blocks, the staging rings and the spare events to the backend.
  void release_idle();

  Backend& backend;
  Quarantine quarantine;
  /// Holds a pool for each `Space`, which is the index.
  std::array<Pool, all_spaces.size()> pools;
  StagingRings staging_rings;
  CheckedRegistry checked_buffers;
  Zeros zeros;

 private:
  std::atomic<MemoryManager*> next_ = nullptr;
};

}  // namespace nock::detail
