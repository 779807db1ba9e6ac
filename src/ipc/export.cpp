#include "ipc/export.hpp"

#include <map>

#include "base/strings.hpp"
#include "exchange/negotiation.hpp"
#include "ipc/metadata.hpp"
#include "memory/unpooled.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {
namespace {

struct IpcExports {
  ForkSafeMutex mutex;
  std::map<decltype(IpcDescriptor::token), IpcExport*> by_token;
};

/// Returns the batch's allocation, or null unless it is shareable and holds the batch and nothing
/// else.
const Allocation* sole_allocation(const DeviceArray& batch) {
  const Allocation* first = nullptr;
  bool is_sole = batch.array.packed;
  for_each_buffer(batch.array, [&](const Buffer& buffer) {
    if (!first) first = buffer.owner.get();
    is_sole = is_sole && buffer.owner.get() == first;
  });
  return is_sole && first && as_shareable(*first) ? first : nullptr;
}

}  // namespace

ArrayResult make_shareable(const DeviceArrayPtr& batch, const Destination& destination,
                           const StreamRef& stream, Copy copy) {
  const Meter meter;
  batch->probe();
  // Naming the device also brings memory out of another context.
  TargetSpec spec =
      TargetSpec::of(destination.device() ? destination : batch->location.device, batch->location);
  const ResolvedDevice& location = spec.location;
  Ipc* ipc =
      location.space == Space::device && location.backend ? location.backend->ipc() : nullptr;
  if (!ipc) {
    throw Unsupported{
        str_cat("memory on ", location.device.name(), " cannot be shared with another process")};
  }
  if (batch->location == location && copy != Copy::always && sole_allocation(*batch))
    return {batch};

  spec.may_relabel = false;
  const std::array chunks{batch.get()};
  auto [receipt, route] = negotiate(chunks, *batch->field, spec, {copy});
  if (!route) {
    route = CopyRoute::choose(chunks, location);
    receipt = copy_receipt(Reason::pooled,
                           "a handle exposes a whole allocation, so the batch needs its own");
    receipt.route = route->reported();
    refuse_if_forbidden(receipt, copy);
  }
  CopyRequest request{stream};
  request.plan.single_block = ipc->allocation_granularity();
  request.allocate = [&](int64_t bytes) { return allocate_shareable(*location.backend, bytes); };
  ArrayResult out{transfer(batch->field, chunks, *route, request).data, receipt};
  note_fallback(spec, out.receipt);
  meter.read_into(out.receipt);
  record_receipt(out.receipt);
  return out;
}

std::shared_ptr<IpcExport> IpcExport::make(DeviceArrayPtr batch) {
  return {std::make_unique<IpcExport>(std::move(batch)).release(),
          [](IpcExport* exported) { end_ipc_hold(std::unique_ptr<IpcHold>{exported}); }};
}

IpcExport::IpcExport(DeviceArrayPtr batch)
    : batch_(std::move(batch)), lock_file_(create_lock_file()) {
  auto& exports = immortal<IpcExports>();
  const Lock lock{exports.mutex};
  exports.by_token[descriptor_.token] = this;
  count(&Stats::live_shares);
}

IpcExport::~IpcExport() {
  auto& exports = immortal<IpcExports>();
  const Lock lock{exports.mutex};
  exports.by_token.erase(descriptor_.token);
  count(&Stats::live_shares, -1);
}

IpcLockFile IpcExport::create_lock_file() {
  Backend& backend = *batch_->location.backend;
  const std::byte* base = nullptr;
  // A batch without buffers has no allocation.
  if (const Allocation* allocation = sole_allocation(*batch_)) {
    base = as_shareable(*allocation)->data;
    descriptor_.memory = as_shareable(*allocation)->handle;
    descriptor_.bytes = allocation->counted_bytes();
  }
  event_ = backend.ipc()->create_event();
  event_->record(BoundStream::after(batch_->ready, backend, {}).handle);
  descriptor_.event = event_->handle;
  descriptor_.device_type = batch_->location.device.type();
  descriptor_.device = identity_of(batch_->location.device);
  return IpcLockFile::create(descriptor_, write_metadata(*batch_, base));
}

DeviceArrayPtr IpcExport::open_own(const IpcDescriptor& descriptor) {
  auto& exports = immortal<IpcExports>();
  const Lock lock{exports.mutex};
  const auto found = exports.by_token.find(descriptor.token);
  if (found == exports.by_token.end() || found->second->is_closed_) throw_stale(descriptor);
  const IpcExport& exported = *found->second;
  if (!std::ranges::equal(exported.descriptor_.as_bytes(), descriptor.as_bytes())) throw_altered();
  exported.lock_file_.note_claim();
  return exported.batch_;
}

void IpcExport::stop_awaiting_claims() noexcept {
  auto& exports = immortal<IpcExports>();
  const Lock lock{exports.mutex};
  for (const auto& [token, exported] : exports.by_token) exported->awaits_claim_ = false;
}

bool IpcExport::try_revoke() noexcept {
  if (!lock_file_.belongs_to_this_process()) return true;
  is_closed_ = !awaits_claim_ || lock_file_.was_claimed();
  return is_closed_ && lock_file_.try_close();
}

}  // namespace nock::detail
