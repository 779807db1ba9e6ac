/// Atomic operations on integers of 32 or 64 bits, for host code and kernels alike.
///
/// Each returns the value that was there before. They are relaxed, so they order no other access.
/// In a kernel they work on device and on shared memory, and are atomic within that device.
#pragma once

#include <atomic>
#include <type_traits>

#include "types/element.hpp"

namespace nock::detail {

namespace atomics {

/// `Same` stops a literal argument from taking part in template deduction.
template <class T>
using Same = std::type_identity_t<T>;

#ifdef __CUDA_ARCH__
/// CUDA's overloads take `long long` where `int64_t` is `long`.
template <class T>
using Signed = std::conditional_t<sizeof(T) == 4, int, long long>;
template <class T>
using Unsigned = std::make_unsigned_t<Signed<T>>;
template <class T>
using Ordered = std::conditional_t<std::is_signed_v<T>, Signed<T>, Unsigned<T>>;
#endif

}  // namespace atomics

/// Stores `value` if the word holds `expected`.
template <class T>
NOCK_HOST_DEVICE T atomic_cas(T* word, atomics::Same<T> expected, atomics::Same<T> value) {
#if defined(__CUDA_ARCH__)
  using Word = atomics::Unsigned<T>;
  return atomicCAS(reinterpret_cast<Word*>(word), static_cast<Word>(expected),
                   static_cast<Word>(value));
#elif defined(__HIP_DEVICE_COMPILE__)
  __hip_atomic_compare_exchange_strong(word, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __HIP_MEMORY_SCOPE_AGENT);
  return expected;
#else
  std::atomic_ref{*word}.compare_exchange_strong(expected, value, std::memory_order_relaxed);
  return expected;
#endif
}

template <class T>
NOCK_HOST_DEVICE T atomic_add(T* word, atomics::Same<T> value) {
#if defined(__CUDA_ARCH__)
  using Word = atomics::Unsigned<T>;
  return atomicAdd(reinterpret_cast<Word*>(word), static_cast<Word>(value));
#elif defined(__HIP_DEVICE_COMPILE__)
  return __hip_atomic_fetch_add(word, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
#else
  return std::atomic_ref{*word}.fetch_add(value, std::memory_order_relaxed);
#endif
}

template <class T>
NOCK_HOST_DEVICE T atomic_min(T* word, atomics::Same<T> value) {
#if defined(__CUDA_ARCH__)
  using Word = atomics::Ordered<T>;
  return atomicMin(reinterpret_cast<Word*>(word), static_cast<Word>(value));
#elif defined(__HIP_DEVICE_COMPILE__)
  return __hip_atomic_fetch_min(word, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
#else
  const std::atomic_ref shared{*word};
  T seen = shared.load(std::memory_order_relaxed);
  while (value < seen && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
  return seen;
#endif
}

template <class T>
NOCK_HOST_DEVICE T atomic_max(T* word, atomics::Same<T> value) {
#if defined(__CUDA_ARCH__)
  using Word = atomics::Ordered<T>;
  return atomicMax(reinterpret_cast<Word*>(word), static_cast<Word>(value));
#elif defined(__HIP_DEVICE_COMPILE__)
  return __hip_atomic_fetch_max(word, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
#else
  const std::atomic_ref shared{*word};
  T seen = shared.load(std::memory_order_relaxed);
  while (value > seen && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
  return seen;
#endif
}

}  // namespace nock::detail
