#pragma once

#include <span>

#include "exchange/negotiation.hpp"
#include "stream/chunk_source.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {

/// The request of one call, resolved.
struct Order {
  Order(Demand demand, const FieldPtr& field, StreamRef stream, const Options& options);

  Demand demand;
  FieldPtr target;
  StreamRef stream;
  /// Its schema is not to be used: `target` has replaced it.
  Options options;
  bool may_widen;
  /// For a copy, as in `PlanOptions` and `Transfer`.
  std::span<const int64_t> rows;
  const Admission* admission = nullptr;
};

/// The receipt that `deliver` would give, without its counts. Refuses what that would refuse.
Receipt dry_run(const Stored& chunk, const Order& order);

/// Brings chunks of one type to where they are wanted as one, copying only if it must.
Delivery deliver(std::span<const StoredPtr> chunks, const Order& order);
Delivery deliver(std::span<const StoredPtr> chunks, const Destination& destination,
                 const StreamRef& stream, const Options& options);

/// Throws `CopyRequired` for a copy that `copy` rules out.
void refuse_if_forbidden(const Receipt& receipt, Copy copy);
/// If a preferred device was missing, that becomes the reason.
void note_fallback(const Demand& demand, Receipt& receipt);
/// `done` is a verb for what the host did instead.
void note_no_kernel(Receipt& receipt, const Place& place, const char* done);
/// For a call of several steps. The first reason stands.
void add(Receipt& total, const Receipt& part);
/// Counts and logs a receipt's reason, if it has one.
void publish(const Receipt& receipt) noexcept;

}  // namespace nock::detail
