/// `Span` is a view of elements whose type says which kind of memory they are in.
#pragma once

#include <cstddef>
#include <type_traits>

#include <cstdint>
#include "nock/error.hpp"

#ifdef __CUDACC__
#define NOCK_ANYWHERE __host__ __device__
#else
#define NOCK_ANYWHERE
#endif

namespace nock {

/// A kind of memory. `pageable` is ordinary host memory.
enum class Memory : std::uint8_t { pageable, pinned, device, managed };

namespace detail {
[[noreturn]] NOCK_API void throw_outside(std::size_t first, std::size_t count, std::size_t size,
                                         SourceLine where);
}

/// A view of elements in one kind of memory. It does not own them. A kernel can take it as an
/// argument. Indices are not checked.
template <class T, Memory Kind>
class Span {
 public:
  using value_type = std::remove_const_t<T>;  // NOLINT(readability-identifier-naming)

  constexpr Span() noexcept = default;
  NOCK_ANYWHERE constexpr Span(T* data, std::size_t size) noexcept : data_(data), size_(size) {}
  /// Converts to a span of `const` elements, or from managed memory to device memory.
  template <class Other, Memory OtherKind>
    requires(std::is_same_v<T, Other> || std::is_same_v<T, const Other>) &&
                (OtherKind == Kind || (Kind == Memory::device && OtherKind == Memory::managed))
  // NOLINTNEXTLINE(*-explicit-constructor)
  NOCK_ANYWHERE constexpr Span(Span<Other, OtherKind> other) noexcept
      : data_(other.data()), size_(other.size()) {}

  [[nodiscard]] NOCK_ANYWHERE constexpr T* data() const noexcept { return data_; }
  [[nodiscard]] NOCK_ANYWHERE constexpr std::size_t size() const noexcept { return size_; }
  [[nodiscard]] NOCK_ANYWHERE constexpr bool empty() const noexcept { return size_ == 0; }

  /// Returns a view of `count` elements, starting at `first`. Throws `InvalidArgument` unless all
  /// of them exist.
  [[nodiscard]] Span subspan(std::size_t first, std::size_t count,
                             SourceLine where = SourceLine::here()) const {
    if (first > size_ || count > size_ - first) detail::throw_outside(first, count, size_, where);
    return {data_ + first, count};
  }

  // Host code that reads device memory does not compile.
  NOCK_ANYWHERE T& operator[](std::size_t index) const noexcept
    requires(Kind != Memory::device)
  {
    return data_[index];
  }
#ifdef __CUDACC__
  __device__ T& operator[](std::size_t index) const noexcept
    requires(Kind == Memory::device)
  {
    return data_[index];
  }
#endif
  [[nodiscard]] T* begin() const noexcept
    requires(Kind != Memory::device)
  {
    return data_;
  }
  [[nodiscard]] T* end() const noexcept
    requires(Kind != Memory::device)
  {
    return data_ + size_;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

template <class T>
using DeviceSpan = Span<T, Memory::device>;
template <class T>
using PinnedSpan = Span<T, Memory::pinned>;
template <class T>
using ManagedSpan = Span<T, Memory::managed>;

}  // namespace nock
