#include "tensor_import.hpp"

#include "dlpack.hpp"
#include "nock/dlpack_abi.h"

namespace nock::python {
namespace {

constexpr const char* array_interface = "__cuda_array_interface__";

/// Wraps a producer's tensor, so that the producer's deleter runs on a Python thread.
struct ProducerTensor final : PythonOwned {
  ProducerTensor() {
    managed.version = {1, 0};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensorVersioned* self) {
      dispose(static_cast<ProducerTensor*>(self->manager_ctx));
    };
  }
  ProducerTensor(const ProducerTensor&) = delete;
  ProducerTensor& operator=(const ProducerTensor&) = delete;
  ~ProducerTensor() override {
    park_if_exiting([&] {
      if (versioned && versioned->deleter) versioned->deleter(versioned);
      if (legacy && legacy->deleter) legacy->deleter(legacy);
    });
  }

  DLManagedTensorVersioned managed{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  DLManagedTensorVersioned* versioned = nullptr;
  DLManagedTensor* legacy = nullptr;
  /// These are used for the CUDA Array Interface, which has no struct of its own.
  nb::object exporter;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
};

template <class Managed>
Managed* consume(nb::handle capsule, const char* name, const char* used_name) {
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  auto* tensor = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (PyCapsule_SetName(capsule.ptr(), used_name) != 0) throw nb::python_error{};
  return tensor;
}

nb::object ask_for_capsule(nb::handle source, const nb::object& stream) {
  using namespace nb::literals;
  const nb::object partial = nb::module_::import_("functools").attr("partial");
  const nb::object method = partial(source.attr("__dlpack__"), "stream"_a = stream);
  try {
    return call(partial(method, "max_version"_a = nb::make_tuple(1, 0)));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return call(method);
}

template <class T>
T interface_entry(const nb::dict& interface, const char* key) {
  if (T value{}; interface.contains(key) && nb::try_cast(interface[key], value)) return value;
  throw InvalidArray{std::string{"the producer's "} + array_interface + " has no valid '" + key +
                     "'"};
}

DLDataType type_of(const std::string& typestr) {
  constexpr std::string_view kinds = "iufb";
  constexpr std::array<std::uint8_t, 4> codes{kDLInt, kDLUInt, kDLFloat, kDLBool};
  if (typestr.size() != 3 || typestr[0] == '>' ||
      kinds.find(typestr[1]) == std::string_view::npos || typestr[2] < '1' || typestr[2] > '8') {
    throw Unsupported{"nock cannot take a tensor whose typestr is '" + typestr + "'"};
  }
  return {codes.at(kinds.find(typestr[1])), static_cast<std::uint8_t>(8 * (typestr[2] - '0')), 1};
}

/// Detects a NumPy masked array, which would lose its mask through DLPack.
bool is_masked_array(nb::handle source) {
  return nb::hasattr(source, "filled") && nb::hasattr(source, "mask");
}

}  // namespace

bool is_tensor(nb::handle source) {
  if (nb::isinstance<nb::tuple>(source))
    return nb::len(source) == 2 && !nb::isinstance<nb::tuple>(source[0]) && is_tensor(source[0]);
  return nb::hasattr(source, "__dlpack__") || nb::hasattr(source, array_interface);
}

StreamRef TensorImport::stream_for(Device device) {
  if (stream_.named()) return stream_;
  if (!own_ || own_->device() != device) own_ = without_gil([&] { return Stream{device}; });
  return *own_;  // NOLINT(bugprone-unchecked-optional-access)
}

TensorImport::ImportedTensor TensorImport::by_dlpack(nb::handle source) {
  const nb::object place = call(source.attr("__dlpack_device__"));
  const Device device{nb::cast<std::int32_t>(nb::int_{place[0]}),
                      nb::cast<std::int32_t>(nb::int_{place[1]})};
  const bool has_streams = default_stream(device) || device.type() == ARROW_DEVICE_CUDA_MANAGED;
  const StreamRef stream = has_streams ? stream_for(device) : StreamRef{};
  const auto handle = std::max(default_stream(device).value_or(1),
                               reinterpret_cast<std::uintptr_t>(stream.native()));
  const nb::object capsule =
      ask_for_capsule(source, has_streams ? nb::object{nb::int_{handle}} : nb::none());

  auto held = std::make_unique<ProducerTensor>();
  held->versioned =
      consume<DLManagedTensorVersioned>(capsule, "dltensor_versioned", "used_dltensor_versioned");
  held->legacy = consume<DLManagedTensor>(capsule, "dltensor", "used_dltensor");
  if (held->versioned) {
    held->managed.version = held->versioned->version;
    if (held->managed.version.major == 1) held->managed.dl_tensor = held->versioned->dl_tensor;
  } else if (held->legacy) {
    held->managed.dl_tensor = held->legacy->dl_tensor;
  } else {
    throw InvalidArray{std::string{"__dlpack__ must return an unused capsule, but returned "} +
                       nb::repr(capsule).c_str()};
  }
  return {&held.release()->managed, stream};
}

TensorImport::ImportedTensor TensorImport::by_array_interface(nb::handle source,
                                                              const nb::dict& interface) {
  auto held = std::make_unique<ProducerTensor>();
  held->exporter = nb::borrow(source);
  held->shape = interface_entry<std::vector<std::int64_t>>(interface, "shape");
  DLTensor& tensor = held->managed.dl_tensor;
  const auto data = interface_entry<nb::tuple>(interface, "data");
  const std::uintptr_t address = data[0].is_none() ? 0 : nb::cast<std::uintptr_t>(data[0]);
  tensor.data = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  tensor.device = {kDLCUDA, -1};
  tensor.dtype = type_of(interface_entry<std::string>(interface, "typestr"));
  tensor.ndim = static_cast<std::int32_t>(held->shape.size());
  tensor.shape = held->shape.data();
  if (!interface.attr("get")("strides").is_none()) {
    held->strides = interface_entry<std::vector<std::int64_t>>(interface, "strides");
    if (held->strides.size() != held->shape.size())
      throw InvalidArray{"the tensor must have a stride for each axis"};
    for (std::int64_t& stride : held->strides) {
      if (stride % (tensor.dtype.bits / 8) != 0)
        throw Unsupported{"the tensor's strides must be whole elements"};
      stride /= tensor.dtype.bits / 8;
    }
    tensor.strides = held->strides.data();
  }
  // Without a stream, `from_dlpack` orders the tensor after the legacy default one.
  const StreamRef stream = as_stream(interface.attr("get")("stream"));
  return {&held.release()->managed, stream};
}

Column TensorImport::to_part(nb::handle source, const Options& whole) {
  return to_column(source, {},
                   {whole.copy == Copy::never ? Copy::never : Copy::when_needed, whole.release});
}

Column TensorImport::to_column(nb::handle source, const Destination& destination,
                               const Options& options) {
  nb::object values = nb::borrow(source);
  nb::object validity = nb::none();
  if (nb::isinstance<nb::tuple>(source)) {
    values = source[0];
    validity = source[1];
  }
  const bool has_dlpack = nb::hasattr(values, "__dlpack__");
  const nb::dict interface =
      has_dlpack ? nb::dict{} : nb::cast<nb::dict>(values.attr(array_interface));
  const nb::object own_validity =
      is_masked_array(values) ? ~nb::module_::import_("numpy.ma").attr("getmaskarray")(values)
                              : interface.attr("get")("mask");
  if (!own_validity.is_none()) {
    if (!validity.is_none())
      throw InvalidArgument{"the tensor has a mask of its own, so it takes no other"};
    validity = own_validity;
  }
  std::optional<Column> mask;
  if (!validity.is_none()) {
    if (!is_tensor(validity)) throw_type_error("a mask must be a tensor of booleans", validity);
    mask = to_part(validity, options);
  }
  const ImportedTensor imported =
      has_dlpack ? by_dlpack(values) : by_array_interface(values, interface);
  return without_gil([&] {
    return Column::from_dlpack(imported.tensor, imported.producer, mask, destination, stream_,
                               options);
  });
}

}  // namespace nock::python
