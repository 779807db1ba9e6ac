#include "telemetry/receipt.hpp"

#include <array>
#include <utility>

#include "telemetry/counters.hpp"
#include "telemetry/log.hpp"

namespace nock {

const char* name(Route route) noexcept {
  switch (route) {
    case Route::share: return "share";
    case Route::relabel: return "relabel";
    case Route::wait_then_share: return "wait_then_share";
    case Route::copy_on_device: return "copy_on_device";
    case Route::upload: return "upload";
    case Route::download: return "download";
    case Route::copy_through_host: return "copy_through_host";
    case Route::cpu_array: return "cpu_array";
    case Route::peer_copy: return "peer_copy";
  }
  return "unknown";
}

const char* name(Reason reason) noexcept {
  switch (reason) {
    case Reason::none: return "none";
    case Reason::different_device: return "different_device";
    case Reason::device_unavailable: return "device_unavailable";
    case Reason::other_context: return "other_context";
    case Reason::copy_requested: return "copy_requested";
    case Reason::chunks_joined: return "chunks_joined";
    case Reason::widened: return "widened";
    case Reason::borrowed: return "borrowed";
    case Reason::layout: return "layout";
    case Reason::misaligned: return "misaligned";
    case Reason::cannot_wait: return "cannot_wait";
    case Reason::shared: return "shared";
    case Reason::in_use: return "in_use";
    case Reason::foreign: return "foreign";
    case Reason::converted: return "converted";
    case Reason::strided: return "strided";
    case Reason::no_kernel: return "no_kernel";
    case Reason::no_backend: return "no_backend";
    case Reason::pooled: return "pooled";
    case Reason::serialized: return "serialized";
    case Reason::no_room: return "no_room";
    case Reason::no_decoder: return "no_decoder";
  }
  return "unknown";
}

namespace detail {

Receipt copy_receipt(Reason reason, std::string detail) {
  return {.zero_copy = false,
          .route = Route::copy_on_device,
          .reason = reason,
          .detail = std::move(detail)};
}

void refuse_if_forbidden(const Receipt& receipt, Copy copy) {
  if (receipt.zero_copy || copy != Copy::never) return;
  throw CopyRequired{receipt.reason, str_cat("a copy is needed (", name(receipt.reason), ": ",
                                             receipt.detail, "), but copying was ruled out")};
}

constexpr std::array receipt_counts{&Receipt::bytes_to_device, &Receipt::bytes_to_host,
                                    &Receipt::bytes_on_device, &Receipt::bytes_on_host,
                                    &Receipt::host_waits};

void move_counts(Receipt& from, Receipt& to) noexcept {
  for (const auto counter : receipt_counts) to.*counter += std::exchange(from.*counter, 0);
}

void merge_receipt(Receipt& total, const Receipt& part) {
  total.zero_copy = total.zero_copy && part.zero_copy;
  for (const auto counter : receipt_counts) total.*counter += part.*counter;
  if (total.reason != Reason::none || part.reason == Reason::none) return;
  total.route = part.route;
  total.reason = part.reason;
  total.detail = part.detail;
}

void record_receipt(const Receipt& receipt) noexcept {
  if (receipt.reason == Reason::none) return;
  count(receipt.reason);
  log(LogLevel::info, name(receipt.route), " (", name(receipt.reason), "): ", receipt.detail);
}

}  // namespace detail
}  // namespace nock
