/// These helpers put Arrow's C structs into PyCapsules, and get them out again.
#pragma once

#include "interpreter.hpp"
#include "nock/arrow_abi.h"

namespace nock::python {

template <class Struct>
inline constexpr const char* capsule_name = nullptr;
template <>
inline constexpr const char* capsule_name<ArrowSchema> = "arrow_schema";
template <>
inline constexpr const char* capsule_name<ArrowArray> = "arrow_array";
template <>
inline constexpr const char* capsule_name<ArrowDeviceArray> = "arrow_device_array";
template <>
inline constexpr const char* capsule_name<ArrowArrayStream> = "arrow_array_stream";
template <>
inline constexpr const char* capsule_name<ArrowDeviceArrayStream> = "arrow_device_array_stream";

template <class Struct>
Struct& releasable(Struct& value) noexcept {
  return value;
}
inline ArrowArray& releasable(ArrowDeviceArray& value) noexcept { return value.array; }

template <class Struct>
void release_if_live(Struct& value) noexcept {
  if (auto& live = releasable(value); live.release) park_if_exiting([&] { live.release(&live); });
}

/// A new capsule that holds an empty struct, for an export to fill.
template <class Struct>
struct NewCapsule {
  NewCapsule() {
    auto made = std::make_unique<Struct>();
    object = nb::capsule{made.get(), capsule_name<Struct>, [](void* pointer) noexcept {
                           const std::unique_ptr<Struct> owned{static_cast<Struct*>(pointer)};
                           release_if_live(*owned);
                         }};
    value = made.release();
  }

  nb::object object;
  Struct* value;
};

void* open_capsule(nb::handle capsule, const char* name);

/// Returns the struct in a producer's capsule. The capsule still owns it.
template <class Struct>
Struct* borrow_struct(nb::handle capsule) {
  return static_cast<Struct*>(open_capsule(capsule, capsule_name<Struct>));
}

/// Returns the struct in a producer's capsule, ready to be moved. Its release callback, and those
/// of a stream's results, then run with the GIL, since some producers use Python without taking it.
template <class Struct>
Struct* adopt_struct(nb::handle capsule);

}  // namespace nock::python
