/// The public functions for sharing a batch between processes.
#include "nock/share.hpp"

#include "api/construct.hpp"
#include "ipc/export.hpp"
#include "ipc/import.hpp"
#include "memory/ipc_hold.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"

namespace nock {

using detail::Access;

Share::Share(const Batch& batch, const Destination& destination, const StreamRef& stream, Copy copy)
    : batch_(detail::make<Batch>(
          detail::make_shareable(Access::impl(batch), destination, stream, copy))) {
  export_ = detail::IpcExport::make(Access::impl(batch_));
}

std::span<const std::byte> Share::descriptor() const noexcept {
  return export_->descriptor().as_bytes();
}

void Share::keep_until_opened() const noexcept { export_->keep_until_opened(); }

void withdraw_unopened_shares() noexcept {
  detail::IpcExport::stop_awaiting_claims();
  detail::revoke_ipc_holds(INT64_MAX);
}

Batch open_shared(std::span<const std::byte> descriptor, Patience patience) {
  return detail::make<Batch>(detail::open_descriptor(descriptor, patience));
}

Batch detail::as_serialized(const Batch& batch, const std::string& why, std::int64_t bytes) {
  Receipt receipt = batch.receipt();
  receipt.detail = why;
  receipt.bytes_on_host += bytes;
  count(&Stats::bytes_on_host, bytes);
  receipt.zero_copy = false;
  receipt.route = Route::copy_through_host;
  receipt.reason = Reason::serialized;
  record_receipt(receipt);
  return Access::make<Batch>(Access::impl(batch), std::move(receipt));
}

Column detail::only_column(const Batch& batch) {
  return Access::make<Column>(Access::impl(batch.column(0)), batch.receipt());
}

}  // namespace nock
