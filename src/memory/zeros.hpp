/// Zero bytes that last as long as the process, for the offsets of empty arrays.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "device/resolved_device.hpp"

namespace nock::detail {

/// One backend's zeros, in each space where some have been asked for.
class Zeros {
 public:
  explicit Zeros(Backend& backend) : backend_(backend) {}

  const std::byte* in(Space space);
  /// Frees the zeros at the end of the process, where a sanitizer would report them as leaks.
  void free_all();

 private:
  struct Slot {
    std::byte* memory = nullptr;
    std::atomic<bool> is_cleared = false;
  };

  Backend& backend_;
  std::mutex mutex_;
  std::array<Slot, all_spaces.size()> slots_;
};

/// Returns 64 zero bytes in that location. The first call for a GPU waits for them.
const std::byte* zeros_in(const ResolvedDevice& location);

}  // namespace nock::detail
