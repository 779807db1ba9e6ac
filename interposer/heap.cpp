#include "heap.hpp"

#include <algorithm>
#include <thread>

#include "base/clock.hpp"
#include "memory/collection_permit.hpp"

namespace nock::run {
namespace {

using detail::Space;

constexpr std::size_t frees_in_group = 32;
constexpr std::size_t most_unmapped = 4096;
/// Freed buffers may hold half of the GPU's memory, and the pages of small ones a sixteenth.
constexpr std::int64_t freed_share = 2;
constexpr std::int64_t small_share = 16;
/// The program's kernels may be waiting for this very thread, so no wait is longer.
constexpr std::chrono::seconds moment{1};

Word address_of(const Buffer& buffer) noexcept { return reinterpret_cast<Word>(buffer.data); }

std::int64_t small_bytes_of(const Buffer& buffer) noexcept {
  const bool is_small = buffer.is_guarded() && IdleBuffers::is_small(buffer.request.bytes);
  return is_small ? buffer.held_bytes() : 0;
}

void report_damage(const detail::Inspection& inspection, const std::vector<BufferPtr>& buffers) {
  for (const auto& [index, part, damage] : inspection.findings()) {
    Buffer& buffer = *buffers[index];
    const unsigned bit = 1U << static_cast<unsigned>(part);
    if ((std::exchange(buffer.reported, buffer.reported | bit) & bit) != 0) continue;
    Finding finding{.what = damage.fault, .detail = damage.detail, .subject = buffer.subject()};
    for (const auto& kernel : buffer.given_to) finding.suspects.push_back({*kernel});
    report(finding);
  }
}

detail::cuda::CudaBackend* start_backend(CUcontext context, int ordinal) {
  // It is not the primary context's usual backend, which would keep that context alive.
  auto backend = std::make_unique<detail::cuda::CudaBackend>(ordinal, context, false);
  backend->open_mappings();
  auto* started = backend.get();
  detail::Backend::start(std::move(backend));
  return started;
}

}  // namespace

Heap::Heap(CUcontext context, int ordinal, Index& index, Fence fence)
    : backend_(start_backend(context, ordinal)),
      index_(index),
      fence_(fence),
      has_guard_pages_(detail::cuda::Driver::get().attribute(
                           CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, ordinal) != 0) {
}

BufferPtr Heap::allocate(const detail::BufferRequest& request, detail::CallSite site) {
  BufferPtr buffer = reuse(request);
  try {
    if (!buffer) buffer = map(request);
  } catch (const OutOfMemory&) {
    trim();
    buffer = map(request);
  }
  buffer->allocated_at = std::move(site);
  count(buffer->is_guarded() ? Count::guarded : Count::canaries_alone);
  return index_[address_of(*buffer)] = buffer;
}

BufferPtr Heap::reuse(const detail::BufferRequest& request) {
  BufferPtr old;
  const auto has_found = [&] { return old || (old = idle_.take(*backend_, request)); };
  const std::int64_t most = backend_->capacity(Space::device) / freed_share;
  if (!has_found()) advance();
  // The host is far ahead of the device, so it waits rather than maps more.
  if (freed_bytes_ > most) await(has_found);
  if (!has_found()) {
    while (freed_bytes_ > most && detail::CollectionPermit{} && (old = idle_.take_oldest(false)))
      drop(old);
    return nullptr;
  }
  // The launches that were given the old buffer still describe it.
  auto buffer = std::make_shared<Buffer>(*old);
  freed_bytes_ -= old->held_bytes();
  old->backing.reset();
  old->addresses.reset();
  buffer->freed_at = {};
  buffer->state = Buffer::State::live;
  buffer->given_to.clear();
  return buffer;
}

BufferPtr Heap::map(const detail::BufferRequest& request) {
  const bool is_small = IdleBuffers::is_small(request.bytes);
  const auto is_over = [&] {
    return small_bytes_ >= backend_->capacity(Space::device) / small_share;
  };
  for (BufferPtr old; is_small && is_over() && (old = idle_.take_oldest(true));) drop(old);
  const bool is_guarded = has_guard_pages_ && !(is_small && is_over());
  auto buffer =
      std::make_shared<Buffer>(is_guarded ? memcheck::Mode::guard : memcheck::Mode::canary,
                               *backend_, Space::device, request, detail::CallSite{});
  detail::fill(*backend_, buffer->fresh());
  small_bytes_ += small_bytes_of(*buffer);
  return buffer;
}

void Heap::free(const BufferPtr& buffer, detail::CallSite site) {
  buffer->freed_at = std::move(site);
  if (buffer->is_in_graph) return;
  freed_bytes_ += buffer->held_bytes();
  unfenced_.push_back(buffer);
  if (unfenced_.size() >= frees_in_group) advance();
}

std::unique_ptr<detail::Inspection> Heap::inspect(const std::vector<BufferPtr>& buffers) const {
  std::vector<const detail::CheckedBuffer*> inspected;
  inspected.reserve(buffers.size());
  for (const BufferPtr& buffer : buffers) inspected.push_back(buffer.get());
  return std::make_unique<detail::Inspection>(*backend_, std::move(inspected));
}

void Heap::advance() {
  if (auto fence = unfenced_.empty() ? std::nullopt : fence_())
    pending_.push_back({std::exchange(unfenced_, {}), std::move(*fence)});
  for (FreedGroup& group : pending_) {
    if (group.inspection) continue;
    if (!std::ranges::all_of(group.fence, &detail::RecordedEvent::done)) break;
    group.inspection = inspect(group.buffers);
  }
  while (!pending_.empty() && pending_.front().inspection &&
         pending_.front().inspection->is_done()) {
    const FreedGroup group = std::move(pending_.front());
    pending_.pop_front();
    report_damage(*group.inspection, group.buffers);
    for (const BufferPtr& buffer : group.buffers) {
      buffer->state = Buffer::State::released;
      if (buffer->reported == 0) {
        idle_.add(buffer);
      } else {
        drop(buffer);
      }
    }
  }
}

void Heap::await(const std::function<bool()>& is_enough) {
  const auto deadline = detail::Clock::now() + moment;
  for (advance(); !is_enough() && !pending_.empty() && detail::Clock::now() < deadline; advance())
    std::this_thread::yield();
}

void Heap::drop(const BufferPtr& buffer) {
  freed_bytes_ -= buffer->held_bytes();
  small_bytes_ -= small_bytes_of(*buffer);
  buffer->backing.reset();
  // The driver may hand out these addresses again, unless they are a guarded buffer's.
  const auto forget = [&](const BufferPtr& old) {
    index_.erase(address_of(*old));
    old->addresses.reset();
  };
  if (!buffer->is_guarded()) return forget(buffer);
  unmapped_.push_back(buffer);
  if (unmapped_.size() <= most_unmapped) return;
  forget(unmapped_.front());
  unmapped_.pop_front();
}

void Heap::unmap(const BufferPtr& buffer) {
  if (!buffer->backing || buffer->is_in_graph || detail::collections_are_held()) return;
  await([&] { return buffer->state == Buffer::State::released; });
  if (idle_.take(buffer)) drop(buffer);
}

void Heap::trim() {
  await([] { return false; });
  while (const BufferPtr old = idle_.take_oldest(detail::collections_are_held())) drop(old);
}

void Heap::inspect_all() {
  std::vector<BufferPtr> buffers;
  for (const auto& [address, buffer] : index_) {
    if (buffer->backend == backend_ && buffer->backing) buffers.push_back(buffer);
  }
  report_damage(*inspect(buffers), buffers);
}

void Heap::run_probe() {
  if (!probe_) {
    probe_ = std::make_shared<Buffer>(memcheck::Mode::canary, *backend_, Space::device,
                                      detail::BufferRequest{"a probe", 1}, detail::CallSite{});
  }
  detail::fill(*backend_, probe_->fresh());
}

void Heap::clear() {
  probe_.reset();
  pending_.clear();
  std::erase_if(index_, [&](const auto& entry) {
    Buffer& buffer = *entry.second;
    if (buffer.backend != backend_) return false;
    buffer.backing.reset();
    buffer.addresses.reset();
    return true;
  });
}

}  // namespace nock::run
