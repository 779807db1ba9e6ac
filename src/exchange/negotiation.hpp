/// Choosing how data gets to a consumer. Nothing here moves data or waits.
#pragma once

#include <span>

#include "array/device_array.hpp"
#include "nock/options.hpp"
#include "nock/receipt.hpp"

namespace nock::detail {

/// Where and how the data is wanted.
struct TargetSpec {
  ResolvedDevice location;
  /// The preferred devices that were missing, in words.
  std::string passed_over = {};
  /// Whether pinned or managed memory may stand in for `location`.
  bool may_relabel = true;
  bool waits_on_events = true;
  bool device_arrays = true;
  int alignment = 1;
  bool offsets = true;

  static TargetSpec of(const Destination& destination, const ResolvedDevice& current);
  /// For the cheapest of the accepted devices.
  static TargetSpec of(const Accepts& accepts, const ResolvedDevice& current);

  void set_alignment(int bytes);
  /// Whether the rows from `first` on, and everything below them, are placed well enough.
  [[nodiscard]] bool takes(const Array& array, int64_t first) const noexcept;
};

/// The route and the reason for bringing `chunks`, as one of type `target`, to `spec`.
Receipt choose_route(std::span<const DeviceArray* const> chunks, const Field& target,
                     const TargetSpec& spec, const Options& options);

/// The kind of copy that leads from one place to another.
Route copy_route(const ResolvedDevice& from, const ResolvedDevice& to);

}  // namespace nock::detail
