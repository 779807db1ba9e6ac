/// `Buffer` is one of the program's allocations, laid out and inspected as checked mode's are.
#pragma once

#include "memory/checked/buffer.hpp"
#include "report.hpp"

namespace nock::run {

struct Buffer;
using BufferPtr = std::shared_ptr<Buffer>;

/// Its state is `live` until it has been inspected after its free, and `released` from then on.
struct Buffer : detail::CheckedBuffer {
  using CheckedBuffer::CheckedBuffer;

  [[nodiscard]] bool is_freed() const noexcept { return freed_at.is_known(); }
  [[nodiscard]] bool is_guarded() const noexcept { return addresses != nullptr; }
  [[nodiscard]] std::int64_t held_bytes() const noexcept {
    return backing ? backing->counted_bytes() : 0;
  }
  [[nodiscard]] Subject subject() const noexcept { return {this, is_freed()}; }

  /// The latest few kernels that were given an address in it, each once.
  std::vector<std::shared_ptr<const std::string>> given_to;
  /// True if a graph may use it after its free, so its memory stays for good.
  bool is_in_graph = false;
  bool is_librarys = false;
};

}  // namespace nock::run
