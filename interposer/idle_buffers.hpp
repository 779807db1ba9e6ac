/// Keeps freed buffers mapped, since mapping costs a hundred times as much as reusing one.
#pragma once

#include <map>

#include "buffer.hpp"

namespace nock::run {

/// A buffer is reused only for the same size, so its canaries are in place already. The one that
/// was freed first goes first, which leaves a stale pointer the longest time to be noticed.
class IdleBuffers {
 public:
  void add(const BufferPtr& buffer) {
    by_shape_[shape_of(*buffer)].emplace(++clock_, buffer);
    by_age_[buffer->is_guarded() && is_small(buffer->request.bytes)].emplace(clock_, buffer);
    times_.emplace(buffer.get(), clock_);
  }

  /// Each of these returns null if there is no such buffer.
  BufferPtr take(const detail::Backend& backend, const detail::BufferRequest& request) {
    const auto found = by_shape_.find({&backend, request.bytes, request.alignment});
    return found == by_shape_.end() ? nullptr : take(found->second.begin()->second);
  }
  BufferPtr take_oldest(bool must_be_small) {
    const Queue& queue = by_age_[must_be_small || by_age_[0].empty()];
    return queue.empty() ? nullptr : take(queue.begin()->second);
  }
  BufferPtr take(BufferPtr buffer) {
    const auto time = times_.extract(buffer.get());
    if (!time) return nullptr;
    for (Queue& queue : by_age_) queue.erase(time.mapped());
    const auto shape = by_shape_.find(shape_of(*buffer));
    shape->second.erase(time.mapped());
    if (shape->second.empty()) by_shape_.erase(shape);
    return buffer;
  }

  /// Returns whether such a buffer would fill less than half of a guarded page.
  static bool is_small(std::int64_t bytes) noexcept { return bytes < detail::mib; }

 private:
  using Shape = std::tuple<const detail::Backend*, std::int64_t, std::int64_t>;
  using Queue = std::map<std::uint64_t, BufferPtr>;

  static Shape shape_of(const Buffer& buffer) noexcept {
    return {buffer.backend, buffer.request.bytes, buffer.request.alignment};
  }

  std::map<Shape, Queue> by_shape_;
  /// The second queue has the small buffers with guard pages, and the first has the rest.
  std::array<Queue, 2> by_age_;
  std::map<const Buffer*, std::uint64_t> times_;
  std::uint64_t clock_ = 0;
};

}  // namespace nock::run
