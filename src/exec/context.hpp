#pragma once

#include "array/device_array.hpp"

#include "memory/scratch.hpp"
#include "telemetry/trace.hpp"

namespace nock::detail {

/// The work of one call on data where it lies: kernels on a device, or threads on the host.
class ExecContext {
 public:
  /// Waits for `source` to be ready: on `stream`, or on the host if it does the work.
  ExecContext(const DeviceArray& source, const StreamRef& stream);

  [[nodiscard]] const ResolvedDevice& location() const noexcept { return location_; }

  /// For a result, in the source's kind of memory. `name` is for checked mode's reports.
  Buffer allocate(int64_t bytes, std::string_view name);
  /// Memory that both the host and the work can use. It lasts as long as this object.
  template <class T>
  std::span<T> scratch(int64_t count) {
    return scratch_.take<T>(count);
  }
  /// Where the work can read a table from `scratch` quickly.
  std::byte* send(std::span<std::byte> table);
  /// Keeps the buffer until the work has run.
  void use(const Buffer& buffer) {
    if (std::exchange(last_used_, buffer.owner.get()) != buffer.owner.get())
      work_.add(buffer.owner);
  }

  void run(const TensorWork& work);
  void run(const CopyOp& op, std::byte* out);
  /// Blocks the host until the work so far has run. `what` completes "waiting for".
  void await(const char* what);
  /// The same, and then `table` has the first `bytes` that the work left at `sent`.
  void await_table(const char* what, std::byte* table, const std::byte* sent, int64_t bytes);
  /// The fence behind all of the work.
  EventPtr finish();

 private:
  [[nodiscard]] bool is_on_host() const noexcept { return is_host(location_.space); }

  TraceRange range_{"nock: tensor"};

  ResolvedDevice location_;
  BoundStream stream_;
  Scratch scratch_;
  KeepAlive& work_;
  const Allocation* last_used_ = nullptr;
  /// Set by a wait, and cleared by more work.
  EventPtr awaited_;
};

/// The address for writing to what `ExecContext::allocate` gave.
inline std::byte* writable(const Buffer& made) noexcept {
  return const_cast<std::byte*>(made.data);
}

}  // namespace nock::detail
