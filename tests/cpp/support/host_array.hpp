/// This header declares an Arrow producer that shares no code with nock.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "nock/batch.hpp"

namespace nock::test {

using std::int64_t;

/// A buffer is exactly as large as its contents, so that AddressSanitizer sees any read past them.
using Bytes = std::vector<std::byte>;

template <class T>
Bytes bytes_of(const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span{values});
  return {bytes.begin(), bytes.end()};
}
Bytes bytes_of(std::string_view text);
/// Returns little-endian integers of that width.
Bytes integers(const std::vector<int64_t>& values, int width);
Bytes bitmap(const std::vector<bool>& bits);

struct HostArray {
  std::string format;
  int64_t length = 0;
  /// An empty buffer is exported as a null pointer.
  std::vector<Bytes> buffers = {};
  std::vector<HostArray> children = {};
  /// This holds the values of a dictionary, or nothing.
  std::vector<HostArray> dictionary = {};
  int64_t offset = 0;
  int64_t null_count = -1;
  std::string name = {};
  int64_t flags = ARROW_FLAG_NULLABLE;

  [[nodiscard]] HostArray named(std::string new_name) const;
  [[nodiscard]] HostArray sliced(int64_t first, int64_t count) const;
};

/// Returns an int64 array of `first`, `first + 1` and so on.
HostArray counting(int64_t length, int64_t first = 0);
HostArray strings(const std::vector<std::optional<std::string>>& values, std::string format = "u");
HostArray record_batch(std::vector<HostArray> columns);

/// This object releases both structs, unless they were moved out.
struct Exported {
  Exported() = default;
  /// `releases` counts the releases of the array.
  explicit Exported(HostArray source, std::atomic<int>* releases = nullptr);
  ~Exported();
  Exported(const Exported&) = delete;
  Exported& operator=(const Exported&) = delete;

  template <class Chunk>
  Chunk import() {
    return Chunk::import(&schema, &array);
  }

  ArrowSchema schema{};
  ArrowDeviceArray array{};
};

inline Column column_of(HostArray source) { return Exported{std::move(source)}.import<Column>(); }
inline Batch batch_of(std::vector<HostArray> columns) {
  return Exported{record_batch(std::move(columns))}.import<Batch>();
}

}  // namespace nock::test
