#include "transfer/transfer.hpp"

#include <algorithm>
#include <utility>

#include "base/job.hpp"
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

using Method = CopyRoute::Method;

/// Keeps another device's memory for as long as work on this backend may write to it.
class PeerMemory final : public Allocation {
 public:
  PeerMemory(Backend& writer, std::vector<BlockPtr> blocks)
      : Allocation(&writer), blocks_(std::move(blocks)) {}

 private:
  std::vector<BlockPtr> blocks_;
};

/// Runs one copy from chunks that all lie in one location.
class Transfer {
 public:
  Transfer(std::span<const DeviceArray* const> chunks, const CopyRoute& route,
           const CopyRequest& request)
      : chunks_(chunks),
        route_(route),
        request_(request),
        source_(chunks, route.from, !route.runs_on_host()) {}

  CopyResult run(const FieldPtr& field) {
    const TraceRange range{is_host(to_.space) ? "nock: copy to host" : "nock: copy to device"};

    std::vector<const Array*> arrays(chunks_.size());
    std::ranges::transform(chunks_, arrays.begin(),
                           [](const DeviceArray* chunk) { return &chunk->array; });
    PlanOptions options = request_.plan;
    if (is_checked_) options.checked = canary_byte;
    plan_ = plan_copy(field, arrays, source_, options, out_->array);

    const bool needed_host = !route_.runs_on_host() && !from_.can_compute() && reshape_on_host();
    out_->ready = move_bytes();
    count_copy(from_.space, to_.space, plan_.bytes());
    plan_.bind(blocks_);
    out_->field = std::move(plan_.field);
    out_->location = to_;
    return {std::move(out_), std::move(plan_.widened), needed_host};
  }

 private:
  /// Returns the event after which the output is complete, or null if it is already.
  EventPtr move_bytes() {
    switch (route_.method) {
      case Method::on_host: return sealed(copy_on_host());
      case Method::staged_upload: return sealed(staged_upload());
      case Method::staged_download: return sealed(staged_download());
      case Method::on_device: return copy_on_device();
      case Method::to_peer: return sealed(copy_to_peer());
      case Method::callbacks: break;
    }
    __builtin_unreachable();
  }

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

  /// Reduces the plan to plain copies, for a device without kernels. Returns whether the host had
  /// to read the source for that.
  bool reshape_on_host() {
    // The reads know only addresses, so they cannot keep the source alive themselves if they fail.
    KeepAlive reading;
    for_each_owner([&](const AllocationPtr& owner) { reading.add(owner); });
    const bool has_read = reduce_to_copies(plan_.ops, source_, *from_.backend);
    reading.clear();
    return has_read;
  }

  Output allocate(const BoundStream* first_stream = nullptr) {
    if (request_.limiter) request_.limiter->await_room(plan_.blocks());
    if (request_.allocate) {
      blocks_.push_back(request_.allocate(plan_.bytes()));
    } else {
      blocks_ = allocator_.allocate(
          is_checked_ ? checked_buffers(plan_, out_->array) : plan_.blocks(), {first_stream});
    }
    for (const BlockPtr& block : blocks_) {
      if (request_.limiter) request_.limiter->charge(*block);
    }
    return {plan_.block_ends, blocks_};
  }

  void pack(const Output& output, Submission& work) const {
    output.for_each_part(0, output.bytes(), [&](int64_t begin, int64_t end, std::byte* to) {
      pack_on_device(plan_.ops, begin, end, to, work);
    });
  }

  /// Returns the event after which the output is ready. Checked mode first seals the blocks, so
  /// there it is a later event than `written`.
  EventPtr sealed(EventPtr written) {
    if (!is_checked_) return written;
    return seal(std::vector<AllocationPtr>{blocks_.begin(), blocks_.end()}, *to_.backend, written,
                request_.stream);
  }

  /// Waits until the host may read the source. A copy to the CPU also waits for the request's
  /// stream, which is then on the source's device.
  void await_source(HostWait& wait) {
    if (to_.is_cpu() && !from_.is_cpu() && request_.stream.named()) {
      BoundStream::after(nullptr, *from_.backend, request_.stream).record()->synchronize(wait);
    }
    source_.synchronize(wait);
  }

  /// Returns where writing must stop in a part of one block. A checked block holds one buffer,
  /// whose padding is written already, and may be under inspection by another thread.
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
    EventPtr event = output.bytes() == 0
                         ? nullptr
                         : upload(plan_.ops, output, backend, is_sustained, request_.most_threads);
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
    // Then waiting for the result also shows that the source is free to go.
    return work.finish(sealed(work.record()));
  }

  /// The host waits for this copy. To the destination, a source that is lost halfway would look
  /// like one that had finished.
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
  const CopyRoute& route_;
  const ResolvedDevice& from_ = route_.from;
  const ResolvedDevice& to_ = route_.to;
  const CopyRequest& request_;
  BlockAllocator allocator_{*to_.backend, to_.space};
  bool is_checked_ = allocator_.is_checked() && !request_.allocate;
  ArraySource source_;
  std::shared_ptr<DeviceArray> out_ = std::make_shared<DeviceArray>();
  Plan plan_;
  std::vector<BlockPtr> blocks_;
};

}  // namespace

CopyResult transfer(const FieldPtr& field, std::span<const DeviceArray* const> chunks,
                    const CopyRoute& route, const CopyRequest& request) {
  route.to.require_backend().require_alive();
  if (route.method == Method::callbacks)
    return download_through_callbacks(field, *chunks.front(), request.plan);
  if (!route.gathers_on_host) return Transfer{chunks, route, request}.run(field);

  std::vector<DeviceArrayPtr> downloads;
  std::vector<const DeviceArray*> on_host;
  for (const DeviceArray* chunk : chunks) {
    if (!chunk->location.is_cpu())
      chunk = downloads.emplace_back(join_on_host(field, {&chunk, 1})).get();
    on_host.push_back(chunk);
  }
  return Transfer{on_host, route, request}.run(field);
}

DeviceArrayPtr copy_to(const ResolvedDevice& to, const DeviceArray& data,
                       const CopyRequest& request) {
  return transfer(data.field, std::array{&data}, CopyRoute::between(data.location, to), request)
      .data;
}

DeviceArrayPtr join_on_host(const FieldPtr& field, std::span<const DeviceArray* const> chunks,
                            PlanOptions plan) {
  return transfer(field, chunks, CopyRoute::choose(chunks, ResolvedDevice::cpu()),
                  {.plan = std::move(plan)})
      .data;
}

}  // namespace nock::detail
