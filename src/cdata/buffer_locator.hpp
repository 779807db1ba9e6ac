/// Asks the driver where the buffers of an import really lie.
#pragma once

#include "device/resolved_device.hpp"
#include "types/field.hpp"

namespace nock::detail {

/// Checks that an import's buffers lie on the device that it declares, and finds out which context
/// owns them.
class BufferLocator {
 public:
  explicit BufferLocator(const ResolvedDevice& declared) : location_(declared) {}

  /// Returns how many bytes may be read at `address`, or `size_limit` if nobody knows. Throws if
  /// there are fewer than `needed`.
  int64_t bytes_at(const std::byte* address, int64_t needed, const Path& path, int64_t buffer) {
    if (!location_.backend || location_.is_cpu()) return size_limit;
    const bool seen =
        address >= last_.begin && address < last_.end && needed <= last_.end - address;
    if (!seen) look_up(address, needed, path, buffer);
    return last_.end - address;
  }

  /// Returns the memory space of a view array's sizes. The specification leaves that open, and
  /// producers disagree.
  [[nodiscard]] Space space_of_sizes(const std::byte* address, int64_t bytes,
                                     const Path& path) const;
  /// Returns the declared location, with the context that the buffers turned out to belong to.
  [[nodiscard]] const ResolvedDevice& location() const noexcept { return location_; }

 private:
  void look_up(const std::byte* address, int64_t needed, const Path& path, int64_t buffer);

  ResolvedDevice location_;
  bool context_known_ = false;
  PointerAttributes last_;
};

}  // namespace nock::detail
