/// Controls the simulated devices "sim:0" and "sim:1", on which code that exchanges device memory
/// can be tested without a GPU. Their pointers cannot be read by the host, their streams are real
/// threads, and "sim_host" is their pinned memory.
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

/// Work queued on `stream` from now on does not start until `resume`.
NOCK_API void stall(const Stream& stream);
NOCK_API void resume(const Stream& stream);

/// Lets `after` more calls to `device` succeed, and fails the next one, once.
NOCK_API void fail_call(Device device, std::int64_t after);
/// Gives `device` a fatal error, as an illegal access would.
NOCK_API void lose(Device device);
/// Makes copies between `device` and the other device go through the host.
NOCK_API void isolate(Device device);
/// Undoes `fail_call`, `lose` and `isolate`. Returns whether a planned failure had not yet
/// happened.
NOCK_API bool repair(Device device);

/// A second context on a device, whose memory the first cannot use. Destroying it is fatal to
/// whatever still refers to that memory.
class NOCK_API Context {
 public:
  explicit Context(Device device);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// Returns device memory of this context, filled with `contents`.
  const void* allocate(std::span<const std::byte> contents);

 private:
  detail::Backend* backend_;
};

/// `queue_read` and `queue_write` stand in for a consumer's and a producer's kernels, and count as
/// checked launches. The host spans must stay valid until the work has run.
NOCK_API void queue_read(const Stream& stream, const void* address, std::span<std::byte> out,
                         SourceLine where = SourceLine::here());
NOCK_API void queue_write(const Stream& stream, void* address, std::span<const std::byte> in,
                          SourceLine where = SourceLine::here());
/// Makes `stream` wait for the `sync_event` of an exported array.
NOCK_API void queue_wait(const Stream& stream, const void* sync_event);

}  // namespace nock::sim
