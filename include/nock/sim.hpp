/// Controls the simulated devices "sim:0" and "sim:1", on which code that exchanges device memory
/// can be tested without a GPU. Their pointers cannot be read by the host, their streams are real
/// threads, and "sim_host" is their pinned memory.
///
/// Each function throws `InvalidArgument` for a device or a stream that is not simulated.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "nock/error.hpp"
#include "nock/stream.hpp"

namespace nock::sim {

/// "sim:N" is `ARROW_DEVICE_EXT_DEV` with this id plus N. Its `sync_event` points to a `void*`.
inline constexpr std::int64_t first_device_id = 0x73696d00;
/// "sim_host:N" is `ARROW_DEVICE_EXT_DEV` with this id plus N.
inline constexpr std::int64_t first_host_id = 0x73696d80;

/// Holds back the work that is queued on `stream` from now on, until `resume`.
NOCK_API void stall(const Stream& stream);
/// Lets a stalled stream run again.
NOCK_API void resume(const Stream& stream);

/// Lets `after` more calls to `device` succeed. The one after those fails.
NOCK_API void fail_call(Device device, std::int64_t after);
/// Gives `device` a fatal error, as an illegal access would. Calls on it then throw `DeviceLost`.
NOCK_API void lose(Device device);
/// Makes copies between `device` and the other device go through the host.
NOCK_API void isolate(Device device);
/// Undoes `fail_call`, `lose` and `isolate`. Returns true if a failure from `fail_call` was still
/// to come.
NOCK_API bool repair(Device device);

/// A second context on a device. The first context cannot use its memory. Once it is destroyed,
/// using data in that memory throws `DeviceLost`.
class NOCK_API Context {
 public:
  explicit Context(Device device);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// Returns device memory that is filled with `contents`. The context owns the memory.
  const void* allocate(std::span<const std::byte> contents);

 private:
  detail::Backend* backend_;
};

/// Queues a read of device memory into `out`, in place of a consumer's kernel. It counts as a
/// checked launch. `out` must stay valid until the work has run.
NOCK_API void queue_read(const Stream& stream, const void* address, std::span<std::byte> out,
                         SourceLine where = SourceLine::here());
/// Does the same for a write from `in` to device memory, in place of a producer's kernel.
NOCK_API void queue_write(const Stream& stream, void* address, std::span<const std::byte> in,
                          SourceLine where = SourceLine::here());
/// Makes `stream` wait for the `sync_event` of an exported array.
NOCK_API void queue_wait(const Stream& stream, const void* sync_event);

}  // namespace nock::sim
