/// A few values that one thread keeps in registers, so that their loads are in flight together.
#pragma once

#include "types/element.hpp"

#ifdef NOCK_IN_KERNEL
#define NOCK_UNROLLED _Pragma("unroll")
#else
#define NOCK_UNROLLED
#endif

namespace nock::detail {

template <class T>
struct ThreadItems {
  static constexpr unsigned size = 8;

  template <class Action>
  NOCK_HOST_DEVICE void each(Action action) {
    NOCK_UNROLLED
    for (unsigned k = 0; k < size; ++k) action(values[k], k);
  }

  T values[size];  // NOLINT(*-avoid-c-arrays): std::array is not for device code
};

}  // namespace nock::detail
