#pragma once

#include <span>

#include "array/device_array.hpp"
#include "exchange/negotiation.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {

/// The request of one call, resolved.
struct ExchangeRequest {
  ExchangeRequest(TargetSpec spec, const FieldPtr& field, StreamRef stream, const Options& options);

  [[nodiscard]] const FieldPtr& target() const noexcept { return copy.plan.target; }

  TargetSpec spec;
  /// Its schema is not to be used, since `copy.plan.target` has replaced it.
  Options options;
  /// Holds the stream and the result's type, and says how to copy if it comes to that.
  CopyRequest copy;
};

/// The receipt that `view_or_copy` would give, without its counts. Refuses what that would refuse.
Receipt dry_run(const DeviceArray& chunk, const ExchangeRequest& request);

/// Brings chunks of one type to where they are wanted as one, copying only if it must.
ArrayResult view_or_copy(std::span<const DeviceArrayPtr> chunks, const ExchangeRequest& request);
ArrayResult view_or_copy(std::span<const DeviceArrayPtr> chunks, const Destination& destination,
                         const StreamRef& stream, const Options& options);

}  // namespace nock::detail
