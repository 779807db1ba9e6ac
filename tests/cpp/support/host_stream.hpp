/// This header has an `ArrowArrayStream` producer that shares no code with nock.
#pragma once

#include <cerrno>
#include <utility>

#include "support/host_array.hpp"

namespace nock::test {

/// The stream yields batches, each of which counts on from the last.
struct HostStream {
  static constexpr int64_t rows = 4;

  static HostArray chunk(int64_t index, std::size_t width = 1) {
    return record_batch(std::vector(width, counting(rows, index * rows)));
  }

  ArrowArrayStream open() noexcept {
    return {[](ArrowArrayStream* self, ArrowSchema* out) {
              return of(self).make(0, nullptr, out, nullptr);
            },
            [](ArrowArrayStream* self, ArrowArray* out) { return of(self).next(out); },
            [](ArrowArrayStream* self) { return of(self).message; },
            [](ArrowArrayStream* self) {
              ++of(self).releases;
              self->release = nullptr;
            },
            this};
  }

  int64_t chunks = 3;
  std::size_t columns = 1;
  /// This error follows the chunks instead of the end.
  int error = 0;
  const char* message = "the disk is full";
  std::atomic<int> calls = 0;
  std::atomic<int> made = 0;
  std::atomic<int> chunk_releases = 0;
  std::atomic<int> releases = 0;

 private:
  static HostStream& of(ArrowArrayStream* stream) {
    return *static_cast<HostStream*>(stream->private_data);
  }

  int make(int64_t index, std::atomic<int>* counter, ArrowSchema* schema,
           ArrowArray* array) const noexcept try {
    Exported exported{chunk(index, columns), counter};
    if (schema) *schema = std::exchange(exported.schema, {});
    if (array) *array = std::exchange(exported.array.array, {});
    return 0;
  } catch (const std::exception&) {
    return ENOMEM;
  }

  int next(ArrowArray* out) noexcept {
    ++calls;
    out->release = nullptr;
    if (made == chunks) return error;
    const int status = make(made, &chunk_releases, nullptr, out);
    if (status == 0) ++made;
    return status;
  }
};

}  // namespace nock::test
