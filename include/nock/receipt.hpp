/// A receipt says what a call did with the data: what it copied or waited for, and why.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "nock/visibility.h"

namespace nock {

/// How data got to where it was wanted, cheapest first.
enum class Route {
  share,            ///< The same memory, with no copy.
  relabel,          ///< Pinned or managed memory, shared as the CPU's or the GPU's.
  wait_then_share,  ///< No copy, but the host waited for pending work.
  copy_on_device,   ///< Within one device, which may be the CPU.
  upload,
  download,
  copy_through_host,  ///< From a device to the host, and then to a device.
  cpu_array,          ///< To a plain `ArrowArray`. This is a copy unless the data is on the CPU.
  peer_copy,          ///< From one GPU straight to another.
};

/// Why a call copied, waited or fell back.
enum class Reason {
  none,
  different_device,    ///< The data was not where it was wanted.
  device_unavailable,  ///< A preferred device is missing.
  other_context,       ///< The device is right, but the memory's context cannot share it.
  copy_requested,
  chunks_joined,
  widened,      ///< Joined offsets, codes or run ends needed a wider type.
  borrowed,     ///< The source was valid only during the call.
  layout,       ///< The consumer or the schema needs another layout.
  misaligned,   ///< A buffer's address or an array's offset does not suit the consumer.
  cannot_wait,  ///< The consumer takes no event, so the host waited.
  shared,       ///< A lease found that somebody else holds the memory.
  in_use,       ///< A lease found that an earlier holder's work may be pending.
  foreign,      ///< A lease found a producer's memory, or memory whose address was given out.
  converted,    ///< Values were cast, filled, packed or unpacked, to or from a tensor.
  strided,      ///< A tensor's elements were not contiguous.
  no_kernel,    ///< The device has no kernel for the work, so the host did it.
  no_backend,   ///< The data was read through the application's callbacks.
  pooled,       ///< A share would have shown another process more memory than the batch's.
  serialized,   ///< The data crossed between processes as bytes.
  no_room,      ///< A loader's window did not fit on the device, so the host did the work on it.
  no_decoder,   ///< A loader could not decode on the device, so the host decoded.
};

inline constexpr std::size_t reason_count = static_cast<std::size_t>(Reason::no_decoder) + 1;

/// Returns the enumerator's own name, as a static string.
NOCK_API const char* name(Route route) noexcept;
NOCK_API const char* name(Reason reason) noexcept;

/// What one call did with the data. Byte counts include the padding of each buffer to 64 bytes.
struct Receipt {
  bool zero_copy = true;
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  std::int64_t bytes_on_device = 0;
  std::int64_t bytes_on_host = 0;
  /// How many times the host blocked until a device had finished some work.
  std::int64_t host_waits = 0;
  Route route = Route::share;
  Reason reason = Reason::none;
  /// The reason in words, for people.
  std::string detail = {};
};

}  // namespace nock
