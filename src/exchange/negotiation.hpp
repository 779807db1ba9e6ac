/// Chooses how data gets to a consumer. Nothing here moves data or waits.
#pragma once

#include <optional>
#include <span>

#include "array/device_array.hpp"
#include "nock/options.hpp"
#include "nock/receipt.hpp"
#include "transfer/route.hpp"

namespace nock::detail {

/// Where and how the data is wanted.
struct TargetSpec {
  ResolvedDevice location;
  /// Says in words which preferred devices were missing.
  std::string passed_over = {};
  /// Whether pinned or managed memory may stand in for `location`.
  bool may_relabel = true;
  bool waits_on_events = true;
  bool device_arrays = true;
  int alignment = 1;
  bool offsets = true;

  static TargetSpec of(const Destination& destination, const ResolvedDevice& current);
  /// Makes the spec for the cheapest of the accepted devices.
  static TargetSpec of(const Accepts& accepts, const ResolvedDevice& current);

  void set_alignment(int bytes);
  /// Returns whether the rows from `first` on, and everything below them, meet `alignment` and
  /// `offsets`.
  [[nodiscard]] bool accepts_layout(const Array& array, int64_t first) const noexcept;
};

struct Negotiated {
  /// The receipt has the route and the reason, but no counts yet.
  Receipt receipt;
  /// The route of the copy, or no value if the data is not to be copied.
  std::optional<CopyRoute> route = {};
};

/// Decides how `chunks` become one array of type `target` that meets `spec`. Throws `CopyRequired`
/// if that takes a copy which `options` rule out. `known` is a reason to copy that the caller has
/// found in the data, and then comes first.
Negotiated negotiate(std::span<const DeviceArray* const> chunks, const Field& target,
                     const TargetSpec& spec, const Options& options, const Receipt& known = {});

/// If a preferred device was missing, gives that as the receipt's reason.
void note_fallback(const TargetSpec& spec, Receipt& receipt);

}  // namespace nock::detail
