/// The context in which one call computes on an array, on the device or host that holds the array.
#pragma once

#include "array/device_array.hpp"
#include "kernels/copy.hpp"
#include "memory/block_allocator.hpp"
#include "memory/submission.hpp"
#include "telemetry/trace.hpp"

namespace nock::detail {

/// A `Submission` that is ordered after an array's ready event, and allocates results on its
/// device.
///
///     ExecContext context{column, stream, "nock: example"};
///     context.keep(column.array);
///     const Buffer out = context.allocate(bytes, "an example's result");
///     context.launch(ExampleArgs{column.array.buffers[1].data, writable(out), rows});
///     EventPtr ready = context.finish();
///
/// The array's device must have kernels. For one that has none, use a `HostFallback` first.
class ExecContext : public Submission {
 public:
  /// Waits for `source` to be ready: on `stream`, or on the host if the host does the work. `name`
  /// is a static string for profilers.
  ExecContext(const DeviceArray& source, const StreamRef& stream, const char* name);

  /// Allocates a result in the source's kind of memory, and counts it as a copy. `name` is for
  /// checked mode's reports.
  Buffer allocate(int64_t bytes, std::string_view name);
  /// Allocates a block for each request, and counts them as a copy.
  std::vector<BlockPtr> allocate(const std::vector<BufferRequest>& requests);
  [[nodiscard]] const BlockAllocator& allocator() const noexcept { return allocator_; }
  /// Returns how many bytes of a result may be written. That includes padding, except in checked
  /// mode.
  [[nodiscard]] int64_t writable_bytes(const Buffer& result) const noexcept {
    return allocator_.is_checked() ? result.size : round_up(result.size, buffer_alignment);
  }

  using Submission::keep;
  void keep(const Buffer& buffer) { keep(buffer.owner); }
  void keep(const Array& array);

  /// Queues one copy operation of any size, whose output goes to `out`.
  void run(const CopyOp& op, std::byte* out);
  /// Blocks the host until the work so far has run, and returns a host copy of `count` elements of
  /// a temporary or a staged table. `what` completes the phrase "waiting for".
  template <class T>
  std::span<const T> read_back(const T* address, int64_t count, const char* what) {
    const auto on_host = scratch().take<T>(count);
    copy(std::as_writable_bytes(on_host).data(), reinterpret_cast<const std::byte*>(address),
         std::ssize(std::as_bytes(on_host)));
    await(what);
    return on_host;
  }

 private:
  [[nodiscard]] PoolOptions pool_options() const noexcept;
  void count_result(int64_t bytes) const;

  TraceRange range_;
  Space space_;
  BlockAllocator allocator_;
};

/// Returns a writable pointer to a buffer that came from `ExecContext::allocate`.
inline std::byte* writable(const Buffer& result) noexcept {
  return const_cast<std::byte*>(result.data);
}

}  // namespace nock::detail
