/// These helpers implement `__dlpack__` by the rules of the Python array API standard.
#pragma once

#include "bindings.hpp"
#include "nock/dlpack_abi.h"

namespace nock::python {

using IntPair = std::pair<std::int32_t, std::int32_t>;

#define NOCK_DLPACK_KEYWORDS                                                          \
  nb::kw_only(), nb::arg("stream") = nb::none(), nb::arg("max_version") = nb::none(), \
                 nb::arg("dl_device") = nb::none(), nb::arg("copy") = nb::none()

/// Returns DLPack's number for the device's default stream, if the device has streams.
std::optional<std::uintptr_t> default_stream(Device device) noexcept;
/// Interprets the `stream` argument of `__dlpack__`. For -1, which skips ordering, it is empty.
std::optional<StreamRef> consumer_stream(Device device, nb::handle stream);

/// Wraps a tensor in a capsule, which deletes it unless a consumer has renamed the capsule.
template <class Managed>
nb::object as_capsule(Managed* tensor) {
  static constexpr const char* name =
      std::is_same_v<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";
  PyObject* capsule = PyCapsule_New(tensor, name, [](PyObject* self) {
    if (PyCapsule_IsValid(self, name) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, name));
    unused->deleter(unused);
  });
  if (capsule) return nb::steal(capsule);
  tensor->deleter(tensor);
  throw nb::python_error{};
}

/// Exports a column, a tensor or a lease in the newest DLPack version that the consumer knows.
template <class Source, class... Arguments>
nb::object export_tensor(const std::optional<IntPair>& max_version, Source& source,
                         const Arguments&... arguments) {
  try {
    if (max_version && max_version->first >= 1) {
      return as_capsule(without_gil([&] { return source.to_dlpack(arguments...); }));
    }
    return as_capsule(without_gil([&] { return source.to_legacy_dlpack(arguments...); }));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported && error.code() != ErrorCode::device_unavailable)
      throw;
    set_error(error, "NotATensor");
    throw nb::python_error{};
  }
}

}  // namespace nock::python
