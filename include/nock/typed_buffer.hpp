/// Typed buffers own device, pinned or managed memory for an application's own kernels.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "nock/span.hpp"
#include "nock/stream.hpp"

namespace nock {

/// Where and how to allocate a buffer.
struct BufferOptions {
  /// What errors and reports call the buffer.
  std::string_view name = {};
  /// Setting this is a promise that only this stream uses the device memory, as with
  /// `cudaMallocAsync`. Once freed, the memory is then reused at once on that stream. Otherwise its
  /// reuse waits for every stream.
  StreamRef stream = {};
  /// The device to allocate on, by default the calling thread's GPU.
  std::optional<Device> device = {};
  /// If false, the buffer is an allocation of its own, as from `cudaMalloc`, and freeing it waits
  /// for the device.
  bool pooled = true;
  /// An alignment above the element's own, for wider loads: a power of two up to 256. Outside guard
  /// mode, a buffer is aligned to at least 64 anyway.
  std::size_t alignment = 1;
};

namespace detail {

class Block;

class NOCK_API RawBuffer {
 public:
  RawBuffer() noexcept = default;
  RawBuffer(Memory kind, std::size_t count, std::size_t width, std::size_t alignment,
            const BufferOptions& options, SourceLine where);
  RawBuffer(RawBuffer&& other) noexcept
      : block_(std::move(other.block_)),
        data_(std::exchange(other.data_, nullptr)),
        count_(std::exchange(other.count_, 0)) {}
  RawBuffer& operator=(RawBuffer&& other) noexcept;
  ~RawBuffer() { reset(SourceLine::unknown()); }

  void reset(SourceLine where) noexcept;
  [[nodiscard]] void* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t count() const noexcept { return count_; }

 private:
  std::shared_ptr<Block> block_;
  void* data_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace detail

/// Owns an array of uninitialised elements. It may be destroyed while work that uses them is still
/// queued.
///
///     nock::DeviceBuffer<int> values{count, {.name = "values", .stream = stream}};
///     nock::copy(values, host_vector, stream);
template <class T, Memory Kind>
class TypedBuffer {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>);
  static_assert(Kind != Memory::pageable, "use a std::vector");

 public:
  /// The default buffer is empty.
  TypedBuffer() noexcept = default;
  /// Allocates `count` elements. Throws `OutOfMemory` if they do not fit, `DeviceUnavailable`
  /// without a GPU, and `InvalidArgument` if `options` name the CPU or an alignment that is not
  /// allowed.
  explicit TypedBuffer(std::size_t count, const BufferOptions& options = {},
                       SourceLine where = SourceLine::here())
      : raw_(Kind, count, sizeof(T), alignof(T), options, where) {}

  /// Frees the elements now. Checked mode's reports then name this line, which they cannot do for
  /// the destructor.
  void reset(SourceLine where = SourceLine::here()) noexcept { raw_.reset(where); }

  /// `data` and `span` give the elements, which stay the buffer's. `size` counts elements.
  [[nodiscard]] T* data() noexcept { return static_cast<T*>(raw_.data()); }
  [[nodiscard]] const T* data() const noexcept { return static_cast<const T*>(raw_.data()); }
  [[nodiscard]] std::size_t size() const noexcept { return raw_.count(); }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size() * sizeof(T); }
  [[nodiscard]] Span<T, Kind> span() noexcept { return {data(), size()}; }
  [[nodiscard]] Span<const T, Kind> span() const noexcept { return {data(), size()}; }

 private:
  detail::RawBuffer raw_;
};

template <class T>
using DeviceBuffer = TypedBuffer<T, Memory::device>;
template <class T>
using PinnedBuffer = TypedBuffer<T, Memory::pinned>;
template <class T>
using ManagedBuffer = TypedBuffer<T, Memory::managed>;

/// Allocates raw device memory, aligned to 16 bytes or more, for use in another library's allocator
/// hook. The caller must pass it to `deallocate`. Returns null if `bytes` is 0, and throws as
/// `TypedBuffer`'s constructor does.
[[nodiscard]] NOCK_API void* allocate(std::size_t bytes, const BufferOptions& options = {},
                                      SourceLine where = SourceLine::here());
/// Frees memory from `allocate`, which queued work may still be using. Null is allowed. Throws
/// `MemoryFault` for any other address, and for a second free.
NOCK_API void deallocate(void* address, SourceLine where = SourceLine::here());

}  // namespace nock
