/// An Arrow array as nock holds it: a tree of nodes whose buffers keep their memory alive.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "memory/allocation.hpp"
#include "types/field.hpp"

namespace nock::detail {

/// A range of bytes on any device, and the allocation that keeps it alive.
struct Buffer {
  const std::byte* data = nullptr;
  /// No byte past this size may be read. For a foreign buffer, the bound is only as tight as the
  /// host can know.
  int64_t size = 0;
  AllocationPtr owner = {};
};

/// A null count that any of the threads that share an array may fill in later.
class NullCount {
 public:
  static constexpr int64_t unknown = -1;

  NullCount(int64_t count = 0) noexcept : count_(count) {}  // NOLINT(*-explicit-constructor)
  NullCount(const NullCount& other) noexcept : count_(other.get()) {}
  NullCount& operator=(const NullCount& other) noexcept {
    if (this != &other) learn(other.get());
    return *this;
  }

  [[nodiscard]] int64_t get() const noexcept { return count_.load(std::memory_order_relaxed); }
  void learn(int64_t count) const noexcept { count_.store(count, std::memory_order_relaxed); }

 private:
  mutable std::atomic<int64_t> count_;
};

/// One node of an array, in the shape of its `Field`. Copies share the buffers.
struct Array {
  /// The index in `buffers` of a view array's buffer sizes, kept if import could not read them.
  static constexpr std::size_t view_sizes = 2;

  int64_t length = 0;
  int64_t offset = 0;
  NullCount null_count = {};
  /// True if nock wrote this node and it has not been sliced. Its buffers then have exact sizes and
  /// are followed by padding, and it uses the whole of each child.
  bool packed = false;
  /// The buffers are in the C interface's order. The validity bitmap may be absent if no row is
  /// null.
  std::array<Buffer, max_fixed_buffers> buffers = {};
  /// The variadic buffers that binary and string views point into.
  std::vector<Buffer> data_buffers = {};
  std::vector<Array> children = {};
  std::shared_ptr<const Array> dictionary = {};
};

/// Returns rows `first` to `first + length`, which must exist. The result shares the buffers.
Array slice(const Field& field, const Array& array, int64_t first, int64_t length);

/// Slices each column of a record batch, so that the result's root has no offset.
Array slice_columns(const Field& field, const Array& root, int64_t first, int64_t length);

/// Returns whether two arrays are the same rows of the same buffers.
bool identical(const Array& left, const Array& right) noexcept;

/// Calls `Allocation::probe` on the owner of each buffer.
void probe_owners(const Array& array);

template <class Visit>
void for_each_buffer(const Array& array, const Visit& visit) {
  for (const Buffer& buffer : array.buffers) {
    if (buffer.data) visit(buffer);
  }
  for (const Buffer& buffer : array.data_buffers) visit(buffer);
  for (const Array& child : array.children) for_each_buffer(child, visit);
  if (array.dictionary) for_each_buffer(*array.dictionary, visit);
}

}  // namespace nock::detail
