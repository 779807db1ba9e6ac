#pragma once

#include <span>

#include "array/device_array.hpp"
#include "exchange/negotiation.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {

/// The request of one call, resolved.
struct ExchangeRequest {
  ExchangeRequest(TargetSpec spec, const FieldPtr& field, StreamRef stream, const Options& options);

  TargetSpec spec;
  FieldPtr target;
  StreamRef stream;
  /// Its schema is not to be used: `target` has replaced it.
  Options options;
  bool may_widen;
  /// For a copy, as in `PlanOptions` and `CopyRequest`.
  std::span<const int64_t> rows;
  const MemoryLimiter* limiter = nullptr;
};

/// The receipt that `view_or_copy` would give, without its counts. Refuses what that would refuse.
Receipt dry_run(const DeviceArray& chunk, const ExchangeRequest& request);

/// Brings chunks of one type to where they are wanted as one, copying only if it must.
ArrayResult view_or_copy(std::span<const DeviceArrayPtr> chunks, const ExchangeRequest& request);
ArrayResult view_or_copy(std::span<const DeviceArrayPtr> chunks, const Destination& destination,
                         const StreamRef& stream, const Options& options);

/// If a preferred device was missing, that becomes the reason.
void note_fallback(const TargetSpec& spec, Receipt& receipt);
/// `done` is a verb for what the host did instead.
void note_no_kernel(Receipt& receipt, const ResolvedDevice& location, const char* done);

}  // namespace nock::detail
