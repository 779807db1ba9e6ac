/// `Heap` stands in for the driver's allocator on one context.
#pragma once

#include <chrono>
#include <deque>

#include "call.hpp"
#include "cuda/cuda_backend.hpp"
#include "idle_buffers.hpp"
#include "memory/checked/inspection.hpp"

namespace nock::run {

/// A freed buffer waits behind a fence, is inspected, and then lies idle until it is reused or
/// unmapped. None of those steps makes the host wait. The caller holds the session's lock.
class Heap {
 public:
  /// Finds a buffer by its first byte, on any context.
  using Index = std::map<Word, BufferPtr>;
  /// Returns events after all work so far, or no value while that would break a graph capture.
  using Fence = std::optional<std::vector<detail::EventPtr>> (*)();

  Heap(CUcontext context, int ordinal, Index& index, Fence fence);

  [[nodiscard]] detail::cuda::CudaBackend& backend() const noexcept { return *backend_; }
  /// Returns the bytes that freed buffers still hold.
  [[nodiscard]] std::int64_t freed_bytes() const noexcept { return freed_bytes_; }

  /// Throws `OutOfMemory` if there is no room, even without the freed buffers.
  BufferPtr allocate(const detail::BufferRequest& request, detail::CallSite site);
  void free(const BufferPtr& buffer, detail::CallSite site);
  /// Unmaps a freed buffer, if the work before its free ends within a moment.
  void unmap(const BufferPtr& buffer);
  /// Does the same for all freed buffers.
  void trim();
  /// Inspects all buffers that have not been since their last use. No work may be pending.
  void inspect_all();
  /// Runs a small kernel and waits for it, which a GPU that has stopped for a dump holds up.
  void run_probe();
  /// Gives back all memory, as the end of the context does.
  void clear();

  /// The number of launches when the session last waited for this context's faults.
  std::uint64_t awaited_launches = 0;

 private:
  struct FreedGroup {
    std::vector<BufferPtr> buffers;
    std::vector<detail::EventPtr> fence;
    std::unique_ptr<detail::Inspection> inspection = {};
  };

  BufferPtr reuse(const detail::BufferRequest& request);
  BufferPtr map(const detail::BufferRequest& request);
  void advance();
  /// Advances until `is_enough` or nothing is pending, but only for a moment.
  void await(const std::function<bool()>& is_enough);
  [[nodiscard]] std::unique_ptr<detail::Inspection> inspect(
      const std::vector<BufferPtr>& buffers) const;
  void drop(const BufferPtr& buffer);

  detail::cuda::CudaBackend* backend_;
  Index& index_;
  Fence fence_;
  bool has_guard_pages_;
  BufferPtr probe_;
  std::vector<BufferPtr> unfenced_;
  std::deque<FreedGroup> pending_;
  IdleBuffers idle_;
  /// These keep their addresses, so that a use of one faults and a second free is recognised.
  std::deque<BufferPtr> unmapped_;
  std::int64_t freed_bytes_ = 0;
  /// The bytes of the pages that small buffers have.
  std::int64_t small_bytes_ = 0;
};

}  // namespace nock::run
