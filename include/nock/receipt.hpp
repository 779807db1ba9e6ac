#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "nock/visibility.h"

namespace nock {

/// Why a call copied, waited or fell back.
enum class Reason {
  none,
  different_device,    ///< The data was not where it was wanted.
  device_unavailable,  ///< A preferred device is missing.
  copy_requested,
  chunks_joined,
  widened,  ///< Joined offsets, codes or run ends needed a wider type.
};

inline constexpr std::size_t reason_count = static_cast<std::size_t>(Reason::widened) + 1;

/// The enumerator's own name, as a static string.
NOCK_API const char* name(Reason reason) noexcept;

/// What one call did. Byte counts include the padding of each buffer to 64 bytes.
struct Receipt {
  bool zero_copy = true;
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  std::int64_t bytes_on_device = 0;
  std::int64_t bytes_on_host = 0;
  std::int64_t host_waits = 0;
  Reason reason = Reason::none;
  /// The reason in words, for people.
  std::string detail = {};
};

}  // namespace nock
