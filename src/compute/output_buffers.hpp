/// Allocates the buffers of new arrays, a few blocks for many buffers, as a copy's plan does.
#pragma once

#include "exec/context.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {

/// The buffers that kernels are about to write, for one batch or several.
///
///     outputs.request(array.buffers[1], bytes, path);  // And the batch's other buffers.
///     outputs.end_batch();
///     outputs.allocate();                              // Now `writable` gives their addresses.
///     context.launch(...);
///     EventPtr ready = outputs.finish();
///
/// A batch that is kept holds at most 32 MiB of other batches' bytes, however often this repeats.
class OutputBuffers {
 public:
  /// `stream` is the one that `context` was given.
  OutputBuffers(ExecContext& context, const StreamRef& stream,
                const MemoryLimiter* limiter = nullptr)
      : context_(context), stream_(stream), limiter_(limiter) {}

  /// Asks for a buffer, which must not move before `finish`. Work must write all of its bytes.
  void request(Buffer& buffer, int64_t bytes, const Path& path);
  /// Asks for a buffer of zeros.
  void request_zeros(Buffer& buffer, int64_t bytes, const Path& path);
  void end_batch() { batch_ends_.push_back(requests_.size()); }
  /// Allocates what was requested since the last call, and queues the writing of its padding.
  void allocate();
  /// Finishes the context's work, and returns the event after which the buffers may be read.
  EventPtr finish();

 private:
  struct Request {
    Buffer* buffer = nullptr;
    bool is_zeros = false;
    std::size_t block = 0;
    int64_t at = 0;
  };

  void place_in_shared_blocks();
  void pad();

  ExecContext& context_;
  const StreamRef& stream_;
  const MemoryLimiter* limiter_;
  std::vector<Request> requests_;
  std::vector<std::size_t> batch_ends_;
  std::vector<BufferRequest> blocks_;
  /// Several batches share a block only up to this size, which halves with each `allocate`.
  int64_t shared_block_bytes_ = 16 * mib;
  /// In checked mode, readers get other addresses than the kernels that write these buffers.
  std::vector<Buffer*> checked_;
};

}  // namespace nock::detail
