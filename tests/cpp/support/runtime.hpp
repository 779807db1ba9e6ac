/// This header lets a test act as another library that uses the same device as nock.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "nock/stream.hpp"

namespace nock::test {

/// A runtime queues its own work on a stream, through the vendor's API.
class Runtime {
 public:
  virtual ~Runtime() = default;

  /// Holds the stream until `resume`, so that a race shows on every run.
  virtual void stall(const Stream& stream) = 0;
  virtual void resume(const Stream& stream) = 0;
  virtual void queue_wait(const Stream& stream, const void* sync_event) = 0;
  /// The result is filled once the stream gets there, and lives as long as this object.
  virtual std::span<const std::byte> queue_read(const Stream& stream, const void* address,
                                                std::size_t bytes) = 0;
  virtual void queue_write(const Stream& stream, const void* address,
                           std::span<const std::byte> bytes) = 0;

  /// Only a device with the capability `captures` has these. The end says if the graph is whole.
  virtual void begin_capture(const Stream& /*stream*/) {}
  virtual bool end_capture(const Stream& /*stream*/) { return false; }
};

std::unique_ptr<Runtime> sim_runtime();
std::unique_ptr<Runtime> cuda_runtime();
std::unique_ptr<Runtime> vulkan_runtime(Device device);

}  // namespace nock::test
