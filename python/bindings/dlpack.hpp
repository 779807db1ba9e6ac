/// These helpers implement `__dlpack__` by the rules of the Python array API standard.
#pragma once

#include "bindings.hpp"
#include "nock/dlpack_abi.h"

namespace nock::python {

using IntPair = std::pair<std::int32_t, std::int32_t>;

/// An ellipsis stands for a keyword that was left out, which `DlpackRequest` tells from None.
#define NOCK_DLPACK_KEYWORDS                                                                      \
  nb::kw_only(),                                                                                  \
      nb::arg("stream").none().sig("None") = nb::ellipsis(), nb::arg("max_version") = nb::none(), \
      nb::arg("dl_device").none().sig("None") = nb::ellipsis(), nb::arg("copy") = nb::none()

/// Returns DLPack's number for the device's default stream, if the device has streams.
std::optional<std::uintptr_t> default_stream(Device device) noexcept;
bool is_pinned(Device device);

/// What a consumer's call of `__dlpack__` asks of data on `source`.
struct DlpackRequest {
  DlpackRequest(Device source, nb::handle stream, const std::optional<IntPair>& max_version,
                nb::handle dl_device);

  /// Where the tensor must be.
  Device device;
  /// This works as in `TensorOptions`.
  std::optional<StreamRef> consumer;
  bool is_versioned;
  /// The device that the capsule names, if the consumer would refuse the true one.
  std::optional<DLDevice> label;
};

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
nb::object export_tensor(const DlpackRequest& request, Source& source,
                         const Arguments&... arguments) {
  try {
    if (request.is_versioned) {
      auto* tensor = without_gil([&] { return source.to_dlpack(arguments...); });
      if (request.label) tensor->dl_tensor.device = *request.label;
      return as_capsule(tensor);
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
