/// Chooses between checked and pooled memory for the results of a call.
#pragma once

#include <vector>

#include "memory/checked/buffer.hpp"

namespace nock::detail {

/// Says where a block comes from when it is not checked.
struct PoolOptions {
  /// Only work on this stream will use the block at first, so earlier work there may still have it.
  const BoundStream* first_stream = nullptr;
  /// Only work on this stream will ever use the block.
  StreamHandle only_stream = nullptr;
  /// If `pooled` is false, the block comes straight from the backend.
  bool pooled = true;
};

/// Allocates the results of one call. It reads the checked mode once, so that they all agree.
class BlockAllocator {
 public:
  /// Reports cite `where` as the allocation's call site, or the stack if `where` is unknown.
  BlockAllocator(Backend& backend, Space space, SourceLine where = SourceLine::unknown());

  [[nodiscard]] Backend& backend() const noexcept { return backend_; }
  [[nodiscard]] bool is_checked() const noexcept { return mode_ != memcheck::Mode::off; }
  /// Returns whether a buffer's padding holds canaries, which nobody may overwrite.
  [[nodiscard]] bool has_canaries() const noexcept {
    return is_checked() && mode_ != memcheck::Mode::sanitizer;
  }

  /// Allocates a block for each request, and none may be empty. Outside checked mode, only a
  /// request's size matters.
  [[nodiscard]] BlockPtr allocate(BufferRequest request, const PoolOptions& options = {}) const;
  [[nodiscard]] std::vector<BlockPtr> allocate(std::vector<BufferRequest> requests,
                                               const PoolOptions& options = {}) const;

 private:
  [[nodiscard]] BlockPtr unchecked(int64_t bytes, const PoolOptions& options) const;

  Backend& backend_;
  Space space_;
  SourceLine where_;
  memcheck::Mode mode_;
};

}  // namespace nock::detail
