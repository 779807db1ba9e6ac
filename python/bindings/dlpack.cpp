/// `Column.__dlpack__`, by the rules of the Python array API standard.
#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "nock/dlpack_abi.h"

namespace nock::python {
namespace {

using namespace nb::literals;
using Pair = std::pair<std::int32_t, std::int32_t>;

/// A consumer renames the capsule when it takes the tensor.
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

Device device_for(const Column& column, const std::optional<Pair>& wanted) {
  if (!wanted || *wanted == column.device().dlpack()) return column.device();
  return {wanted->first, wanted->second};
}

std::optional<StreamRef> consumer_for(Device device, nb::handle stream) {
  // The host can read these, so without a stream the data must be there when the call returns.
  const bool host_reads = device.type() == ARROW_DEVICE_CPU ||
                          device.type() == ARROW_DEVICE_CUDA_HOST ||
                          device.type() == ARROW_DEVICE_CUDA_MANAGED;
  if (stream.is_none()) return host_reads ? StreamRef{} : as_stream(nb::int_(1));
  if (stream.equal(nb::int_(-1))) return std::nullopt;
  if (device == Device::cpu()) throw InvalidArgument{"a tensor on the CPU takes no stream"};
  if (stream.equal(nb::int_(0))) {
    throw InvalidArgument{"DLPack forbids stream 0; the legacy default stream is 1"};
  }
  return as_stream(stream);
}

nb::object export_tensor(const Column& column, nb::handle stream,
                         const std::optional<Pair>& max_version,
                         const std::optional<Pair>& dl_device, std::optional<bool> copy) {
  const Device device = device_for(column, dl_device);
  if (device != column.device() && copy == false) {
    throw CopyRequired{"a tensor on " + device.name() + " needs a copy from " +
                       column.device().name() + ", but copying was ruled out"};
  }
  TensorOptions options{consumer_for(device, stream), copy.value_or(false)};
  if (device != column.device()) options.destination = device;
  try {
    if (max_version && max_version->first >= 1) {
      return as_capsule(without_gil([&] { return column.to_dlpack(options); }));
    }
    return as_capsule(without_gil([&] { return column.to_legacy_dlpack(options); }));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported && error.code() != ErrorCode::device_unavailable)
      throw;
    set_error(error, "NotATensor");
    throw nb::python_error{};
  }
}

}  // namespace

void bind_dlpack(nb::class_<Column>& column) {
  column
      .def("__dlpack__", export_tensor, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", [](const Column& self) { return self.device().dlpack(); });
}

}  // namespace nock::python
