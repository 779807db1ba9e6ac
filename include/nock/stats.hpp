/// Counters and a list of live exports show what nock has done in this process, and what it holds.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "nock/receipt.hpp"

namespace nock {

/// The counters of the whole process. The byte counts and `host_waits` mean what they do in a
/// `Receipt`.
struct NOCK_API Stats {
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  std::int64_t bytes_on_device = 0;
  std::int64_t bytes_on_host = 0;
  std::int64_t host_waits = 0;
  std::int64_t host_wait_ns = 0;
  std::int64_t timeouts = 0;
  std::int64_t device_losses = 0;
  std::int64_t release_errors = 0;  ///< Errors that went to the error handler.

  std::int64_t live_bytes = 0;         ///< Pool memory that a batch or an export holds.
  std::int64_t quarantined_bytes = 0;  ///< Released memory that queued work may still use.
  std::int64_t reserved_bytes = 0;     ///< All pool memory: live, quarantined and idle.
  std::int64_t staging_bytes = 0;      ///< The pinned staging rings.
  std::int64_t pool_hits = 0;
  std::int64_t pool_misses = 0;
  std::int64_t collections = 0;

  std::int64_t live_imports = 0;
  std::int64_t live_exports = 0;
  std::int64_t live_shares = 0;  ///< Shares that are open, or kept for another process.
  std::int64_t double_releases = 0;

  /// How many receipts gave each `Reason`.
  std::array<std::int64_t, reason_count> fallbacks{};

  /// Returns every counter with its name. A fallback's name is "fallbacks_" and the reason.
  [[nodiscard]] std::vector<std::pair<std::string, std::int64_t>> items() const;
  /// Returns `items` as one JSON object.
  [[nodiscard]] std::string json() const;
};

/// Returns a copy of the counters. It calls no driver.
NOCK_API Stats stats() noexcept;

/// A line of text for each export that may show a consumer's bug.
struct ExportReport {
  /// The exports that consumers have not yet released. Once all consumers are done, these are
  /// leaks.
  std::vector<std::string> live;
  /// The first hundred exports that a consumer released twice.
  std::vector<std::string> released_twice;
};

/// Returns the exports that are not yet released, and those that were released twice.
NOCK_API ExportReport exports();

}  // namespace nock
