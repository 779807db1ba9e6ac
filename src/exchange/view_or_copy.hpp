/// Gives a consumer the data where and how it wants it: as a view if possible, and else as a copy.
#pragma once

#include <span>

#include "array/device_array.hpp"
#include "exchange/negotiation.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {

/// What one call asks for, with its device and its type resolved.
struct ExchangeRequest {
  ExchangeRequest(TargetSpec spec, const FieldPtr& field, StreamRef stream, const Options& options);

  [[nodiscard]] const FieldPtr& target() const noexcept { return copy.plan.target; }

  TargetSpec spec;
  /// Do not use `options.schema`, which `copy.plan.target` has replaced.
  Options options;
  /// Holds the stream and the result's type, and says how to copy if it comes to that.
  CopyRequest copy;
};

/// Returns the receipt that `view_or_copy` would give, without its counts. Refuses what
/// `view_or_copy` would refuse.
Receipt dry_run(const DeviceArray& chunk, const ExchangeRequest& request);

/// Makes one array that meets the request from chunks of one type, copying only if it must.
ArrayResult view_or_copy(std::span<const DeviceArrayPtr> chunks, const ExchangeRequest& request);
ArrayResult view_or_copy(std::span<const DeviceArrayPtr> chunks, const Destination& destination,
                         const StreamRef& stream, const Options& options);

/// Does the same, but never widens `type`, which a stream has declared for its chunks.
ArrayResult join_as(const FieldPtr& type, std::span<const DeviceArrayPtr> chunks,
                    const TargetSpec& spec, const MemoryLimiter* limiter,
                    int threads = all_threads);

}  // namespace nock::detail
