/// `SimMemory` maps the addresses of simulated devices to the host memory behind them.
#pragma once

#include <map>

#include "device/backend.hpp"

namespace nock::detail {

/// The address space of the simulated devices. A device address is one that no process can map,
/// and is never used twice, so the host crashes on it and a use after free is always seen.
class SimMemory {
 public:
  std::byte* allocate(Backend& owner, Space space, int64_t bytes);
  std::byte* adopt(Backend& owner, Space space, const std::shared_ptr<std::byte>& real,
                   int64_t bytes);
  std::byte* reserve(int64_t bytes);
  bool map(Backend& owner, std::byte* writable, std::byte* read_only, int64_t bytes);
  /// Returns false if no allocation or mapping starts at `address`.
  bool free(const std::byte* address);
  [[nodiscard]] PointerAttributes locate(const void* address);
  /// Returns the host memory behind an address, or null for an illegal access. All of the bytes
  /// must be in one region that is host memory or belongs to `user` or `peer`, and is writable if
  /// `writes`.
  [[nodiscard]] std::byte* translate(const Backend& user, const Backend* peer, const void* address,
                                     int64_t bytes, bool writes);

 private:
  struct Region {
    PointerAttributes attributes;
    std::shared_ptr<std::byte> real;
    bool is_read_only = false;
  };

  const Region* find(const void* address) const noexcept;

  ForkSafeMutex mutex_;
  std::map<std::uintptr_t, Region> regions_;
  std::uintptr_t next_address_ = std::uintptr_t{1} << 55U;
};

}  // namespace nock::detail
