#include "transfer/transfer.hpp"

#include <algorithm>
#include <utility>

#include "base/job.hpp"
#include "base/strings.hpp"
#include "memory/block_allocator.hpp"
#include "memory/checked/checker.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/trace.hpp"
#include "transfer/array_source.hpp"
#include "transfer/checked_output.hpp"
#include "transfer/staging.hpp"
#include "transfer/through_callbacks.hpp"
#include "transfer/without_kernels.hpp"

namespace nock::detail {
namespace {

/// Keeps another device's memory for as long as work on this backend may write to it.
class PeerMemory final : public Allocation {
 public:
  PeerMemory(Backend& writer, std::vector<BlockPtr> blocks)
      : Allocation(&writer), blocks_(std::move(blocks)) {}

 private:
  std::vector<BlockPtr> blocks_;
};

/// A transfer whose source and destination one backend can serve.
class DirectTransfer {
 public:
  DirectTransfer(std::span<const DeviceArray* const> chunks, const ResolvedDevice& from,
                 const CopyRequest& request)
      : chunks_(chunks),
        from_(from),
        to_(request.to),
        request_(request),
        packs_on_host_(is_host(from.space) && (is_host(to_.space) || from.backend != to_.backend)),
        source_(chunks, from, !packs_on_host_) {}

  CopyResult run(const FieldPtr& field) {
    const TraceRange range{is_host(to_.space) ? "nock: copy to host" : "nock: copy to device"};

    std::vector<const Array*> arrays(chunks_.size());
    std::ranges::transform(chunks_, arrays.begin(),
                           [](const DeviceArray* chunk) { return &chunk->array; });
    PlanOptions options = request_.plan;
    if (is_checked_) options.checked = canary_byte;
    plan_ = plan_copy(field, arrays, source_, options, out_->array);

    const bool needed_host = !packs_on_host_ && !from_.can_compute() && reshape_on_host();

    if (packs_on_host_) {
      out_->ready = sealed(is_host(to_.space) ? copy_on_host() : staged_upload());
    } else if (to_.backend == from_.backend) {
      out_->ready = sealed(copy_on_device());
    } else {
      out_->ready = sealed(to_.is_cpu() ? staged_download() : copy_to_peer());
    }
    count_copy(from_.space, to_.space, plan_.bytes());
    plan_.bind(blocks_);
    out_->field = std::move(plan_.field);
    out_->location = to_;
    return {std::move(out_), std::move(plan_.widened), needed_host};
  }

 private:
  /// Calls `keep` for the owner of each of the source's buffers.
  template <class Keep>
  void for_each_owner(const Keep& keep) const {
    for (const DeviceArray* chunk : chunks_) {
      for_each_buffer(chunk->array, [&](const Buffer& buffer) { keep(buffer.owner); });
    }
  }
  void keep_source(Submission& work) const {
    for_each_owner([&](const AllocationPtr& owner) { work.keep(owner); });
  }

  /// Leaves only plain copies for a device without kernels. Returns whether the host had to read
  /// the source for that.
  bool reshape_on_host() {
    // The reads are by address, so they cannot keep the source themselves if they fail.
    KeepAlive reading;
    for_each_owner([&](const AllocationPtr& owner) { reading.add(owner); });
    const bool has_read = reduce_to_copies(plan_.ops, source_, *from_.backend);
    reading.clear();
    return has_read;
  }

  Output allocate(const BoundStream* first_stream = nullptr) {
    if (request_.limiter) {
      int64_t bytes = 0;
      for (const BufferRequest& block : plan_.blocks()) bytes += Pool::size_class(block.bytes);
      request_.limiter->await_room(bytes);
    }
    if (request_.allocate) {
      blocks_.push_back(request_.allocate(plan_.bytes()));
    } else {
      blocks_ = allocator_.allocate(
          is_checked_ ? checked_buffers(plan_, out_->array) : plan_.blocks(), {first_stream});
    }
    for (const BlockPtr& block : blocks_) {
      if (request_.release == Release::stream) block->confine_to(request_.stream);
      if (request_.limiter) request_.limiter->claim(*block);
    }
    return {plan_.block_ends, blocks_};
  }

  void pack(const Output& output, Submission& work) const {
    output.for_each_part(0, output.bytes(), [&](int64_t begin, int64_t end, std::byte* to) {
      pack_on_device(plan_.ops, begin, end, to, work);
    });
  }

  /// In checked mode, a later fence.
  EventPtr sealed(EventPtr written) {
    if (!is_checked_) return written;
    return seal(std::vector<AllocationPtr>{blocks_.begin(), blocks_.end()}, *to_.backend, written,
                request_.stream);
  }

  /// Before the host reads the source, it waits for the source and for a stream on its device.
  void await_source(HostWait& wait) {
    if (to_.is_cpu() && !from_.is_cpu() && request_.stream.named()) {
      BoundStream::after(nullptr, *from_.backend, request_.stream).record()->synchronize(wait);
    }
    source_.synchronize(wait);
  }

  /// The end of a part of one block. A checked block holds one buffer, whose padding is written
  /// already, and may be under inspection by another thread.
  [[nodiscard]] int64_t without_canaries(int64_t begin, int64_t end) const {
    if (!is_checked_ || !allocator_.has_canaries()) return end;
    const Plan::Placement& own =
        *std::prev(std::ranges::upper_bound(plan_.placements, begin, {}, &Plan::Placement::at));
    return std::min(end, own.at + own.buffer->size);
  }

  EventPtr copy_on_host() {
    HostWait wait{"the source of a copy to be ready"};
    await_source(wait);
    const Output output = allocate();
    parallel_for(ceil_div(output.bytes(), host_task_bytes), [&](int64_t task) {
      output.for_each_part(task * host_task_bytes,
                           std::min(output.bytes(), (task + 1) * host_task_bytes),
                           [&](int64_t begin, int64_t end, std::byte* to) {
                             end = without_canaries(begin, end);
                             if (begin < end)
                               pack_on_host(plan_.ops, begin, end, to, Stores::cached);
                           });
    });
    return nullptr;
  }

  EventPtr staged_upload() {
    HostWait wait{"the source of an upload to be ready"};
    await_source(wait);
    Backend& backend = *to_.backend;
    // Allocating can run foreign release callbacks and hooks, so no ring is held meanwhile.
    const Output output = allocate();
    const bool is_sustained = request_.limiter != nullptr;
    EventPtr event =
        output.bytes() == 0 ? nullptr : upload(plan_.ops, output, backend, is_sustained);
    if (!request_.stream.named()) return event;
    return BoundStream::after(event, backend, request_.stream).record();
  }

  EventPtr staged_download() {
    HostWait wait{"a download to finish"};
    const Output output = allocate();
    await_source(wait);
    if (output.bytes() == 0) return nullptr;
    const StagingRingLock ring{*from_.backend};
    Submission work{ring->stream(), std::move(source_.scratch())};
    keep_source(work);
    download(plan_.ops, output, *ring, work, wait);
    return nullptr;
  }

  EventPtr copy_on_device() {
    std::vector<EventPtr> ready(chunks_.size());
    std::ranges::transform(chunks_, ready.begin(), &DeviceArray::ready);
    Submission work{BoundStream::after_all(ready, *to_.backend, request_.stream),
                    std::move(source_.scratch())};
    const Output output = allocate(&work.stream());
    keep_source(work);
    for (const BlockPtr& block : blocks_) work.keep(block);
    pack(output, work);
    return work.finish();
  }

  /// The host waits: to the destination, a source that is lost halfway would look like one that
  /// had finished.
  EventPtr copy_to_peer() {
    from_.backend->enable_peer(*to_.backend);
    HostWait wait{"a copy between two devices"};
    const Output output = allocate();
    source_.synchronize(wait);
    // This refuses a stream that is not the destination's.
    if (request_.stream.named()) BoundStream::after(nullptr, *to_.backend, request_.stream);
    Submission work{BoundStream::after(nullptr, *from_.backend, {}), std::move(source_.scratch())};
    keep_source(work);
    work.keep(make_allocation_ptr(std::make_unique<PeerMemory>(*from_.backend, blocks_)));
    pack(output, work);
    work.record()->synchronize(wait);
    work.finish();
    return nullptr;
  }

  std::span<const DeviceArray* const> chunks_;
  const ResolvedDevice& from_;
  const ResolvedDevice& to_;
  const CopyRequest& request_;
  bool packs_on_host_;
  BlockAllocator allocator_{*to_.backend, to_.space};
  bool is_checked_ = allocator_.is_checked() && !request_.allocate;
  ArraySource source_;
  std::shared_ptr<DeviceArray> out_ = std::make_shared<DeviceArray>();
  Plan plan_;
  std::vector<BlockPtr> blocks_;
};

}  // namespace

std::string why_not_peers(const ResolvedDevice& from, const ResolvedDevice& to) {
  if (from.space != Space::device || to.space != Space::device ||
      !from.backend->has_peer(*to.backend)) {
    return str_cat(from.backend->name(), " cannot write to the memory of ", to.device.name());
  }
  // Access to a peer does not cover memory that was mapped by hand, or by another pool.
  if (mode_on(*to.backend) == memcheck::Mode::guard) return "guard mode hides memory from peers";
  return Pool::of(*to.backend, to.space).has_allocator() ? "an allocator may hide memory from peers"
                                                         : "";
}

CopyResult transfer(const FieldPtr& field, std::span<const DeviceArray* const> chunks,
                    const CopyRequest& request) {
  request.to.require_backend().require_alive();
  const ResolvedDevice from = chunks.empty() ? ResolvedDevice::cpu() : chunks.front()->location;
  if (!from.backend && chunks.size() == 1 && request.to.is_cpu() && !request.limiter) {
    return download_through_callbacks(field, *chunks.front(), request.plan);
  }
  const bool one_place = std::ranges::all_of(
      chunks, [&](const DeviceArray* chunk) { return chunk->location == from; });
  if (one_place && from.backend &&
      (is_host(from.space) || request.to.is_cpu() || from.backend == request.to.backend ||
       why_not_peers(from, request.to).empty())) {
    return DirectTransfer{chunks, from, request}.run(field);
  }

  std::vector<DeviceArrayPtr> downloads;
  std::vector<const DeviceArray*> on_host;
  for (const DeviceArray* chunk : chunks) {
    if (!chunk->location.is_cpu()) {
      downloads.push_back(transfer(field, std::array{chunk}, {ResolvedDevice::cpu()}).data);
      chunk = downloads.back().get();
    }
    on_host.push_back(chunk);
  }
  return transfer(field, on_host, request);
}

}  // namespace nock::detail
