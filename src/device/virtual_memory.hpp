/// The optional backend interface for mapping device memory, which guard mode needs.
#pragma once

#include <cstddef>

#include "base/limits.hpp"

namespace nock::detail {

/// A backend's control of its device's address space. Sizes are multiples of `page_bytes`.
class VirtualMemory {
 public:
  virtual ~VirtualMemory() = default;

  virtual int64_t page_bytes() = 0;
  /// Reserves a range of addresses, where any access faults until memory is mapped.
  virtual std::byte* reserve(int64_t bytes) = 0;
  virtual void unreserve(std::byte* addresses, int64_t bytes) = 0;
  /// Maps new memory at `writable`, and again at `read_only` unless that is null. Returns false
  /// when out of memory.
  virtual bool map(std::byte* writable, std::byte* read_only, int64_t bytes) = 0;
  /// Removes a mapping. The memory is freed with its last mapping.
  virtual void unmap(std::byte* mapping, int64_t bytes) = 0;
};

}  // namespace nock::detail
