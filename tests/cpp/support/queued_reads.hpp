/// This fixture is for the suites in which a consumer drops memory that its kernel has yet to read.
#pragma once

#include <algorithm>
#include <thread>

#include "nock/copy.hpp"
#include "nock/dlpack_abi.h"
#include "nock/typed_buffer.hpp"
#include "support/fixture.hpp"

namespace nock::test {

class QueuedReads : public OnDevice {
 protected:
  static constexpr int64_t rows = 1024;
  static constexpr int64_t bytes = 8 * rows;

  void TearDown() override {
    if (!IsSkipped()) trim();
    lent_.clear();
    OnDevice::TearDown();
  }

  Column upload(int64_t first, const StreamRef& stream = {}, const Options& options = {}) {
    const Column column = column_of(counting(rows, first)).to(device, stream, options);
    column.synchronize();
    return column;
  }

  /// Returns device memory that holds `counting(rows, first)` until the test ends.
  const void* producers_memory(int64_t first) {
    auto& memory = lent_.emplace_back(bytes, BufferOptions{.device = device});
    copy(memory, counting(rows, first).buffers[1]);
    return memory.data();
  }

  /// Imports such memory, and counts its release in `releases`.
  Column import(const void* memory, const StreamRef& stream = {}, const Options& options = {}) {
    return Column::wrap(
        {"l", rows, {nullptr, memory}}, device, stream, [this] { ++releases; }, options);
  }

  /// A consumer queues a read of a column or a tensor on `stream`, and at once lets go of it.
  template <class Source>
  std::span<const std::byte> read_and_drop(const Source& source, const Stream& stream) {
    DLManagedTensorVersioned* tensor = source.to_dlpack({.consumer = stream});
    const auto result = runtime->queue_read(stream, tensor->dl_tensor.data, bytes);
    tensor->deleter(tensor);
    return result;
  }

  /// The stream resumes a little later, while the test is inside a call.
  [[nodiscard]] std::jthread resume_soon(const Stream& stream) {
    return std::jthread{[this, stream] {
      std::this_thread::sleep_for(50ms);
      runtime->resume(stream);
    }};
  }

  static bool holds(std::span<const std::byte> result, int64_t first) {
    return std::ranges::equal(result, counting(rows, first).buffers[1]);
  }

  std::atomic<int> releases = 0;

 private:
  std::vector<DeviceBuffer<std::byte>> lent_;
};

}  // namespace nock::test
