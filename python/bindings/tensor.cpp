/// A column as a tensor.
#include "dlpack.hpp"

namespace nock::python {
namespace {

nb::object dlpack(const Column& column, nb::handle stream, const std::optional<Pair>& max_version,
                  const std::optional<Pair>& dl_device, std::optional<bool> copy) {
  const bool stays = !dl_device || *dl_device == column.device().dlpack();
  const Device device = stays ? column.device() : Device{dl_device->first, dl_device->second};
  return export_tensor(max_version, column,
                       TensorOptions{consumer_for(device, stream), as_copy(copy), device});
}

nb::dict cuda_array_interface(const Column& column) {
  const ArrowDeviceType type = column.device().type();
  if (type != ARROW_DEVICE_CUDA && type != ARROW_DEVICE_CUDA_MANAGED) {
    throw nb::attribute_error("only a column on a CUDA GPU has __cuda_array_interface__");
  }
  const void* address = nullptr;
  try {
    address = without_gil([&] { return column.address(); });
  } catch (const Unsupported& error) {
    // Consumers probe with hasattr, and may have another protocol to try.
    throw nb::attribute_error(error.what());
  }
  constexpr std::string_view formats = "cCsSiIlLefg";
  constexpr std::array types{"|i1", "|u1", "<i2", "<u2", "<i4", "<u4",
                             "<i8", "<u8", "<f2", "<f4", "<f8"};
  nb::dict out;
  out["version"] = 3;
  out["shape"] = nb::make_tuple(column.length());
  out["typestr"] = types.at(formats.find(column.format()));
  out["data"] = nb::make_tuple(reinterpret_cast<std::uintptr_t>(address), true);
  out["strides"] = nb::none();
  // Some consumers ignore a stream here, so the data is ready instead.
  out["stream"] = nb::none();
  return out;
}

}  // namespace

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

void bind_tensor_protocols(nb::class_<Column>& column) {
  column.def("__dlpack__", dlpack, NOCK_DLPACK_KEYWORDS)
      .def("__dlpack_device__", [](const Column& self) { return self.device().dlpack(); })
      .def_prop_ro("__cuda_array_interface__", cuda_array_interface);
}

}  // namespace nock::python
