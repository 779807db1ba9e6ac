/// Move-only ownership of Arrow's C structs.
#pragma once

#include <utility>

#include "nock/arrow_abi.h"

namespace nock::detail {

template <class Struct>
Struct& releasable(Struct& value) noexcept {
  return value;
}
inline ArrowArray& releasable(ArrowDeviceArray& value) noexcept { return value.array; }

/// Owns one of Arrow's C structs, and releases it unless it is moved out.
template <class Struct>
class Owned {
 public:
  Owned() noexcept = default;
  /// Moves from `source`, which may be null or released.
  explicit Owned(Struct* source) noexcept {
    if (!source) return;
    value_ = *source;
    releasable(*source).release = nullptr;
  }
  Owned(Owned&& other) noexcept : Owned(&other.value_) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Owned() {
    if (auto& live = releasable(value_); live.release) live.release(&live);
  }

  [[nodiscard]] bool is_live() noexcept { return releasable(value_).release != nullptr; }
  [[nodiscard]] Struct* get() noexcept { return &value_; }
  Struct* operator->() noexcept { return &value_; }
  void move_to(Struct* out) noexcept { *out = std::exchange(value_, {}); }

 private:
  Struct value_{};
};

inline Owned<ArrowDeviceArray> on_cpu(ArrowArray* array) noexcept {
  Owned<ArrowDeviceArray> out;
  Owned{array}.move_to(&out->array);
  out->device_type = ARROW_DEVICE_CPU;
  out->device_id = -1;
  return out;
}

}  // namespace nock::detail
