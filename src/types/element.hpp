/// Loads and stores single values in Arrow buffers, for host code and kernels alike. Foreign
/// buffers may lie at any address, so no load assumes alignment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define NOCK_IN_KERNEL
#endif
#if defined(__CUDACC__) || defined(__HIP__)
#define NOCK_HOST_DEVICE __host__ __device__ __forceinline__
#elif defined(__SANITIZE_THREAD__)
// ThreadSanitizer's suppressions name functions, which it may not see once they are inlined.
#define NOCK_HOST_DEVICE inline
#else
#define NOCK_HOST_DEVICE [[gnu::always_inline]] inline
#endif

namespace nock::detail {

using std::int64_t;

NOCK_HOST_DEVICE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
NOCK_HOST_DEVICE int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

template <class T>
NOCK_HOST_DEVICE T load(const std::byte* buffer, int64_t index) {
  const std::byte* at = buffer + (index * static_cast<int64_t>(sizeof(T)));
#ifdef NOCK_IN_KERNEL
  if (reinterpret_cast<std::uintptr_t>(at) % alignof(T) == 0)
    return *reinterpret_cast<const T*>(at);
#endif
  T value{};
  std::memcpy(static_cast<void*>(&value), at, sizeof value);
  return value;
}

/// Stores one element. `buffer` must be nock's own, and therefore aligned.
template <class T>
NOCK_HOST_DEVICE void store(std::byte* buffer, int64_t index, const T& value) {
  reinterpret_cast<T*>(buffer)[index] = value;
}

NOCK_HOST_DEVICE int64_t load_integer(const std::byte* buffer, int64_t index, int width,
                                      bool is_signed = true) {
  switch (width) {
    case 1:
      return is_signed ? int64_t{load<std::int8_t>(buffer, index)}
                       : int64_t{load<std::uint8_t>(buffer, index)};
    case 2:
      return is_signed ? int64_t{load<std::int16_t>(buffer, index)}
                       : int64_t{load<std::uint16_t>(buffer, index)};
    case 4:
      return is_signed ? int64_t{load<std::int32_t>(buffer, index)}
                       : int64_t{load<std::uint32_t>(buffer, index)};
    default: return load<int64_t>(buffer, index);
  }
}

NOCK_HOST_DEVICE void store_integer(std::byte* buffer, int64_t index, int width, int64_t value) {
  switch (width) {
    case 1: return store(buffer, index, static_cast<std::uint8_t>(value));
    case 2: return store(buffer, index, static_cast<std::uint16_t>(value));
    case 4: return store(buffer, index, static_cast<std::uint32_t>(value));
    default: return store(buffer, index, value);
  }
}

NOCK_HOST_DEVICE bool load_bit(const std::byte* bitmap, int64_t index) {
  return ((load<std::uint8_t>(bitmap, index / 8) >> (index % 8)) & 1) != 0;
}

/// Returns the index of the first of `count` increasing values that is above `value`, or `count` if
/// none is.
template <class ValueAt>
NOCK_HOST_DEVICE int64_t first_above(int64_t value, int64_t count, const ValueAt& value_at) {
  int64_t first = 0;
  while (first < count) {
    const int64_t middle = first + ((count - first) / 2);
    if (value_at(middle) <= value) {
      first = middle + 1;
    } else {
      count = middle;
    }
  }
  return first;
}

/// A binary or string view. A short value lies inline, from `prefix` on.
struct alignas(16) View {
  static constexpr std::int32_t max_inline = 12;
  static constexpr int64_t inline_at = 4;

  std::int32_t length;
  std::uint32_t prefix;
  std::int32_t buffer;
  std::int32_t offset;
};

}  // namespace nock::detail
