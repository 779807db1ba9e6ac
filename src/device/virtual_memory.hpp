#pragma once

#include <cstddef>

#include "base/limits.hpp"

namespace nock::detail {

/// A backend's control of its device's address space. Sizes are multiples of `page_bytes`.
class VirtualMemory {
 public:
  virtual ~VirtualMemory() = default;

  virtual int64_t page_bytes() = 0;
  /// Addresses at which any access faults.
  virtual std::byte* reserve(int64_t bytes) = 0;
  virtual void unreserve(std::byte* addresses, int64_t bytes) = 0;
  /// Puts new memory at `writable`, and again at `read_only` unless that is null. False when out
  /// of memory.
  virtual bool map(std::byte* writable, std::byte* read_only, int64_t bytes) = 0;
  /// The memory goes with its last mapping.
  virtual void unmap(std::byte* mapping, int64_t bytes) = 0;
};

}  // namespace nock::detail
