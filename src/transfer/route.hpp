/// The route of a copy. It is chosen once: `transfer` runs it, and the receipt reports it.
#pragma once

#include <span>
#include <string>

#include "array/device_array.hpp"

namespace nock::detail {

struct CopyRoute {
  /// Says who moves the bytes to the destination.
  enum class Method : std::uint8_t {
    on_host,          ///< Worker threads copy host memory to host memory.
    staged_upload,    ///< Worker threads fill the staging ring, and the destination drains it.
    staged_download,  ///< The source's device fills the staging ring, and worker threads drain it.
    on_device,        ///< One device reaches both sides, which are its own memory or pinned.
    to_peer,          ///< The source's device writes to another device's memory.
    callbacks,        ///< The application's callbacks read a device that has no backend.
  };

  /// Chooses the route for joining the chunks, of which there may be none, in `to`.
  static CopyRoute choose(std::span<const DeviceArray* const> chunks, const ResolvedDevice& to);
  /// Chooses the route for one array.
  static CopyRoute between(const ResolvedDevice& from, const ResolvedDevice& to);
  /// Chooses the route for raw bytes. Unlike an array, they keep their order on the caller's stream
  /// even in pinned memory, so a device moves them unless one side is pageable.
  static CopyRoute for_bytes(const ResolvedDevice& from, const ResolvedDevice& to);

  /// Returns what a receipt calls this route.
  [[nodiscard]] Route reported() const noexcept;
  [[nodiscard]] bool runs_on_host() const noexcept {
    return method == Method::on_host || method == Method::staged_upload;
  }

  Method method;
  /// The location that `method` reads. It is the CPU if the chunks are brought there first.
  ResolvedDevice from;
  ResolvedDevice to;
  /// Whether each chunk that is not on the CPU is first copied there.
  bool gathers_on_host = false;
  /// Whether gathering on the host takes any chunk across the link.
  bool downloads_first = false;
  /// Says in words why one device could not write straight to the other, if that was the obstacle.
  std::string why_not_peers = {};
};

}  // namespace nock::detail
