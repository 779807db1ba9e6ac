#include "exchange/negotiation.hpp"

#include <algorithm>
#include <bit>

#include "base/strings.hpp"
#include "device/callbacks.hpp"
#include "exchange/target_type.hpp"
#include "telemetry/receipt.hpp"

namespace nock::detail {
namespace {

/// Returns whether this is managed memory that would crash the host if any kernel were running.
bool is_barred_to_host(const ResolvedDevice& location) noexcept {
  return location.space == Space::managed && !location.backend->has_concurrent_managed_access();
}

bool can_relabel(const ResolvedDevice& from, const ResolvedDevice& to) noexcept {
  if (from.space == Space::pinned) return to.is_cpu();
  if (from.space != Space::managed) return false;
  if (to.is_cpu()) return !is_barred_to_host(from);
  return to.space == Space::device && to.backend == from.backend;
}

/// Returns whether `name` is the device's name, with or without its index.
bool names(const std::string& name, Device device) {
  const std::string full = device.name();
  return full == name || full.starts_with(name + ":");
}

/// Returns the spec for the listed device that is cheapest to copy to.
TargetSpec cheapest_copy(const std::vector<std::string>& devices, const ResolvedDevice& current) {
  const Destination first = Destination::first_of(devices);
  TargetSpec spec = TargetSpec::of(first, current);
  const bool cpu_listed = std::ranges::find(devices, "cpu") != devices.end();
  if (cpu_listed &&
      CopyRoute::between(current, spec.location).reported() == Route::copy_through_host)
    return {ResolvedDevice::cpu()};
  return spec;
}

TargetSpec location_for(const Accepts& accepts, const ResolvedDevice& current) {
  const std::vector<std::string> cpu_alone{"cpu"};
  const auto& devices = accepts.device_arrays ? accepts.devices : cpu_alone;
  const auto lists = [&](Device device) {
    return std::ranges::any_of(devices,
                               [&](const std::string& name) { return names(name, device); });
  };
  if (devices.empty() || lists(current.device))
    return {current.backend ? ResolvedDevice::of(current.device) : current};

  const bool will_do = (current.space == Space::pinned && accepts.pinned) ||
                       (current.space == Space::managed && accepts.managed);
  if (will_do && lists(current.backend->device())) {
    // Pinned memory keeps its label, since it lies on no GPU.
    return {current.space == Space::pinned ? current
                                           : ResolvedDevice::of(current.backend->device())};
  }
  if (will_do && lists(Device::cpu()) && !is_barred_to_host(current))
    return {ResolvedDevice::cpu()};
  TargetSpec spec = cheapest_copy(devices, current);
  spec.may_relabel = false;
  return spec;
}

/// Returns a receipt that is not `zero_copy` if there is a reason to copy.
Receipt why_copy(std::span<const DeviceArray* const> chunks, const Field& target,
                 const TargetSpec& spec, const Options& options) {
  if (options.borrowed) return copy_receipt(Reason::borrowed, "the producer only lent its memory");
  const ResolvedDevice& to = spec.location;
  for (const DeviceArray* chunk : chunks) {
    const ResolvedDevice& from = chunk->location;
    if (from == to || (spec.may_relabel && can_relabel(from, to))) continue;
    if (!from.backend) {
      return copy_receipt(Reason::no_backend,
                          str_cat("from ", from.device.name(), " to ", to.device.name(),
                                  ", through the application's callbacks"));
    }
    if (from.device == to.device) {
      return copy_receipt(Reason::other_context,
                          str_cat("the memory belongs to ", from.backend->name()));
    }
    return copy_receipt(Reason::different_device,
                        str_cat("from ", from.device.name(), " to ", to.device.name(),
                                to.is_cpu() && is_barred_to_host(from)
                                    ? ", since this GPU has no concurrent managed access"
                                    : ""));
  }
  if (chunks.size() > 1)
    return copy_receipt(Reason::chunks_joined, str_cat(chunks.size(), " chunks"));
  const DeviceArray& only = *chunks.front();
  if (!same_formats(*only.field, target)) {
    return copy_receipt(Reason::layout,
                        first_difference(*only.field, target, Path{.name = only.field->name}));
  }
  if (!spec.accepts_layout(only.array, only.array.offset)) {
    return copy_receipt(Reason::misaligned,
                        str_cat("the consumer needs buffers aligned to ", spec.alignment,
                                spec.offsets ? "" : ", and no offsets"));
  }
  if (options.copy == Copy::always)
    return copy_receipt(Reason::copy_requested, "a copy was asked for");
  return {};
}

}  // namespace

TargetSpec TargetSpec::of(const Destination& destination, const ResolvedDevice& current) {
  const auto& device = destination.device();
  return {device ? ResolvedDevice::of(*device) : current, destination.passed_over()};
}

TargetSpec TargetSpec::of(const Accepts& accepts, const ResolvedDevice& current) {
  for (const std::string& name : accepts.devices) require_device_name(name);
  TargetSpec spec = location_for(accepts, current);
  spec.waits_on_events = accepts.waits_on_events;
  spec.device_arrays = accepts.device_arrays;
  spec.set_alignment(accepts.alignment);
  spec.offsets = accepts.offsets;
  return spec;
}

void TargetSpec::set_alignment(int bytes) {
  if (bytes < 1 || bytes > buffer_alignment || !std::has_single_bit(static_cast<unsigned>(bytes))) {
    throw InvalidArgument{str_cat("an alignment must be a power of two up to 64, not ", bytes)};
  }
  alignment = bytes;
}

bool TargetSpec::accepts_layout(const Array& array, int64_t first) const noexcept {
  if (alignment == 1 && offsets) return true;
  const auto aligned = [&](const Buffer& buffer) {
    return reinterpret_cast<std::uintptr_t>(buffer.data) % static_cast<unsigned>(alignment) == 0;
  };
  const auto whole = [&](const Array& below) { return accepts_layout(below, below.offset); };
  return (offsets || first == 0) && std::ranges::all_of(array.buffers, aligned) &&
         std::ranges::all_of(array.data_buffers, aligned) &&
         std::ranges::all_of(array.children, whole) &&
         (!array.dictionary || whole(*array.dictionary));
}

Negotiated negotiate(std::span<const DeviceArray* const> chunks, const Field& target,
                     const TargetSpec& spec, const Options& options, const Receipt& known) {
  const DeviceArray& first = *chunks.front();
  Negotiated out{known.zero_copy ? why_copy(chunks, target, spec, options) : known};
  Receipt& receipt = out.receipt;
  if (!receipt.zero_copy) {
    if (!first.location.backend) require_callbacks(first.location.device);
    static_cast<void>(spec.location.require_backend());
    const CopyRoute& route = out.route.emplace(CopyRoute::choose(chunks, spec.location));
    receipt.route = route.reported();
    if (receipt.reason == Reason::different_device && !route.why_not_peers.empty()) {
      receipt.detail += " through the host, since " + route.why_not_peers;
    }
  } else {
    const bool must_wait =
        (!spec.waits_on_events || spec.location.is_cpu()) && first.ready && !first.ready->done();
    receipt.route = first.location != spec.location ? Route::relabel
                    : must_wait                     ? Route::wait_then_share
                                                    : Route::share;
    if (must_wait) {
      receipt.reason = Reason::cannot_wait;
      receipt.detail = "work is pending, and the consumer cannot wait on an event";
    }
  }
  if (!spec.device_arrays) receipt.route = Route::cpu_array;
  refuse_if_forbidden(receipt, options.copy);
  return out;
}

void note_fallback(const TargetSpec& spec, Receipt& receipt) {
  if (spec.passed_over.empty()) return;
  receipt.reason = Reason::device_unavailable;
  receipt.detail = spec.passed_over + (receipt.detail.empty() ? "" : "; ") + receipt.detail;
}

}  // namespace nock::detail
