/// Handles the calls that allocate and free device memory.
#include "base/strings.hpp"
#include "handlers.hpp"
#include "memory/collection_permit.hpp"
#include "python_line.hpp"
#include "session.hpp"
#include "sites.hpp"

namespace nock::run {
namespace {

using detail::cuda::Driver;

/// CUDA promises 256 bytes, but gives 512, which textures need.
constexpr std::int64_t driver_alignment = 512;

/// Answers the call with a checked buffer, unless the driver should refuse it.
void allocate(Call& call, std::size_t bytes, bool may_misalign = true) {
  static const auto chosen = detail::positive_setting("NOCK_RUN_ALIGN");
  auto* out = call.argument<CUdeviceptr*>(0);
  if (!out || bytes == 0 || bytes > detail::size_limit || !Session::current_context()) return;
  const bool is_librarys = is_from_library(call);
  const auto alignment = chosen && may_misalign && !is_librarys ? static_cast<std::int64_t>(*chosen)
                                                                : driver_alignment;
  detail::CallSite site = site_of(call);
  const Session::Locked session;
  Heap* heap = session->current_heap();
  if (!heap) return;
  try {
    const BufferPtr buffer = heap->allocate({.name = {},
                                             .bytes = static_cast<std::int64_t>(bytes),
                                             .alignment = alignment,
                                             .is_foreign = true},
                                            std::move(site));
    buffer->is_in_graph = !session->captures.empty();
    buffer->is_librarys = is_librarys;
    *out = reinterpret_cast<CUdeviceptr>(buffer->data);
    call.answer(CUDA_SUCCESS);
  } catch (const OutOfMemory&) {
    if (call.forward()) warn("memory is not guarded, since the GPU had no room for its guard");
  }
}

bool is_capturing(CUstream stream) {
  // The null stream is the legacy one, which cannot capture, or the thread's, which the call's
  // version chooses. Asking about the thread's covers both.
  const Unseen unseen;
  return Driver::get().is_capturing(stream ? stream : CU_STREAM_PER_THREAD);
}

void allocate_in_order(Call& call, CUstream stream, std::optional<int> pools_gpu) {
  CUcontext context = Session::current_context();
  if (!context) return;
  const char* why = nullptr;
  if (is_capturing(stream)) {
    why = "a graph's own memory is not guarded";
  } else {
    const Unseen unseen;
    CUcontext streams = nullptr;
    CUdevice gpu = 0;
    if (Driver::get().cuStreamGetCtx(stream, &streams) != CUDA_SUCCESS ||
        Driver::get().cuCtxGetDevice(&gpu) != CUDA_SUCCESS) {
      return;
    }
    if (streams != context || pools_gpu.value_or(gpu) != gpu)
      why = "memory from a pool for IPC, for the host or for another GPU is not guarded";
  }
  if (!why) return allocate(call, call.argument<std::size_t>(1));
  if (call.forward()) warn(why);
}

/// With `waits`, the call returns once all earlier work has finished, as the driver's does.
void free_buffer(Call& call, bool waits) {
  static const bool is_exact = detail::is_switched_on("NOCK_RUN_EXACT");
  const auto address = call.argument<Word>(0);
  if (!Session::has_started() || !Session::Locked{}->near(address)) return;
  detail::CallSite site = site_of(call);
  withdraw_export(address);
  BufferPtr buffer;
  std::optional<std::vector<detail::EventPtr>> fence;
  {
    const Session::Locked session;
    buffer = session->near(address);
    if (!buffer) return;
    const Word offset = address - reinterpret_cast<Word>(buffer->data);
    if (offset != 0 || buffer->is_freed()) {
      call.answer(CUDA_ERROR_INVALID_VALUE);
      return report({.what = offset == 0 ? "double free" : "free of a wrong address",
                     .detail = offset == 0 ? "" : detail::str_cat("it is at offset ", offset),
                     .place = std::move(site),
                     .subject = buffer->subject()});
    }
    call.answer(CUDA_SUCCESS);
    buffer->is_in_graph = buffer->is_in_graph || !session->captures.empty();
    Heap* heap = session->heap_of(*buffer);
    if (!heap) {
      buffer->freed_at = std::move(site);
      return;
    }
    heap->free(buffer, std::move(site));
    // Under Python the frees mostly come from caches that `nock run` has turned off.
    if (!is_exact && (!waits || is_python())) return;
    if (waits) fence = session->fence();
  }
  // Other threads may have to launch something before that work can end.
  for (const detail::EventPtr& event : fence.value_or(std::vector<detail::EventPtr>{})) {
    const Unseen unseen;
    synchronize(event, "the work before a free", std::chrono::hours{24});
  }
  const Session::Locked session;
  if (Heap* heap = session->heap_of(*buffer)) heap->unmap(buffer);
}

}  // namespace

void allocate_plain(Call& call) { allocate(call, call.argument<std::size_t>(1)); }

void allocate_pitched(Call& call) {
  auto* pitch = call.argument<std::size_t*>(1);
  const auto width = call.argument<std::int64_t>(2);
  const auto height = call.argument<std::int64_t>(3);
  if (!pitch || width <= 0 || height <= 0 || width > detail::size_limit) return;
  *pitch = detail::round_up(width, driver_alignment);
  allocate(call, detail::saturating_product(static_cast<std::int64_t>(*pitch), height), false);
}

void allocate_on_stream(Call& call) { allocate_in_order(call, call.argument<CUstream>(2), {}); }

void allocate_from_pool(Call& call) {
  int gpu = -1;
  if (Session::has_started()) {
    const Session::Locked session;
    const auto found = session->plain_pools.find(call.argument<CUmemoryPool>(2));
    if (found != session->plain_pools.end()) gpu = found->second;
  }
  allocate_in_order(call, call.argument<CUstream>(3), gpu);
}

void free_plain(Call& call) { free_buffer(call, true); }
void free_on_stream(Call& call) { free_buffer(call, false); }

void note_new_pool(Call& call) {
  if (!call.forward()) return;
  const CUmemPoolProps& pool = *call.argument<const CUmemPoolProps*>(1);
  if (pool.allocType == CU_MEM_ALLOCATION_TYPE_PINNED && pool.handleTypes == 0 &&
      pool.location.type == CU_MEM_LOCATION_TYPE_DEVICE) {
    Session::Locked{}->plain_pools[*call.argument<CUmemoryPool*>(0)] = pool.location.id;
  }
}

void note_devices_pool(Call& call) {
  if (call.forward())
    Session::Locked{}->plain_pools[*call.argument<CUmemoryPool*>(0)] = call.argument<CUdevice>(1);
}

void forget_pool(Call& call) {
  if (Session::has_started()) Session::Locked{}->plain_pools.erase(call.argument<CUmemoryPool>(0));
}

void give_address_range(Call& call) {
  if (!Session::has_started()) return;
  const Session::Locked session;
  const BufferPtr buffer = session->near(call.argument<Word>(2));
  if (!buffer || buffer->is_freed()) return;
  if (auto* base = call.argument<CUdeviceptr*>(0))
    *base = reinterpret_cast<CUdeviceptr>(buffer->data);
  if (auto* size = call.argument<std::size_t*>(1)) *size = buffer->request.bytes;
  call.answer(CUDA_SUCCESS);
}

void give_free_memory(Call& call) {
  auto* free_bytes = call.argument<std::size_t*>(0);
  if (!call.forward() || !free_bytes || !Session::has_started()) return;
  const Session::Locked session;
  if (const Heap* heap = session->current_heap()) *free_bytes += heap->freed_bytes();
}

}  // namespace nock::run
