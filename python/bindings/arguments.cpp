#include "arguments.hpp"

namespace nock::python {
namespace {

/// Also takes what prints as a name, such as a `torch.device`.
std::string device_name(nb::handle device) {
  if (!nb::isinstance<nb::str>(device) && !nb::hasattr(device, "type")) {
    wrong_type("a device must be a name such as 'cuda:0'", device);
  }
  return nb::str(device).c_str();
}

Destination as_destination(nb::handle device) {
  if (device.is_none()) return {};
  if (nb::isinstance<Device>(device)) return nb::cast<Device>(device);
  std::vector<std::string> names;
  if (nb::isinstance<nb::list>(device) || nb::isinstance<nb::tuple>(device)) {
    for (const nb::handle each : device) names.push_back(device_name(each));
  } else {
    names.push_back(device_name(device));
  }
  // The first use of a GPU starts its driver, which takes a while.
  return without_gil([&] { return Destination::first_of(names); });
}

nb::object handle_of(nb::handle stream) {
  if (nb::hasattr(stream, "__cuda_stream__")) {
    const nb::object protocol = stream.attr("__cuda_stream__");
    return (PyCallable_Check(protocol.ptr()) != 0 ? protocol() : protocol)[1];
  }
  // PyTorch and CuPy before they had that protocol.
  for (const char* attribute : {"cuda_stream", "ptr"}) {
    if (nb::hasattr(stream, attribute)) return stream.attr(attribute);
  }
  return nb::borrow(stream);
}

}  // namespace

nb::str as_text(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace");
  if (!text) throw nb::python_error{};
  return nb::steal<nb::str>(text);
}

void wrong_type(const std::string& wanted, nb::handle given) {
  throw nb::type_error((wanted + ", not " + nb::inst_name(given).c_str()).c_str());
}

Request::Request(nb::handle device, nb::handle stream, std::optional<bool> copy,
                 const std::string& release)
    : destination(as_destination(device)), stream(as_stream(stream)) {
  if (copy) options.copy = *copy ? Copy::always : Copy::never;
  if (release != "context" && release != "stream") {
    throw InvalidArgument{"release must be 'context' or 'stream', not '" + release + "'"};
  }
  if (release == "stream") options.release = Release::stream;
}

Device as_device(nb::handle device) {
  return nb::isinstance<Device>(device) ? nb::cast<Device>(device)
                                        : Device::named(device_name(device));
}

StreamRef as_stream(nb::handle stream) {
  if (stream.is_none()) return {};
  if (nb::isinstance<Stream>(stream)) return nb::cast<const Stream&>(stream);
  const nb::object handle = handle_of(stream);
  if (!nb::isinstance<nb::int_>(handle) || nb::isinstance<nb::bool_>(handle)) {
    wrong_type("a stream must be a handle or have __cuda_stream__", stream);
  }
  std::uintptr_t number = 0;
  if (!nb::try_cast(handle, number)) {
    throw InvalidArgument{std::string{nb::str(handle).c_str()} + " is not a stream handle"};
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return StreamRef{reinterpret_cast<void*>(number), handle.is(stream) ? nullptr : keep(stream)};
}

Patience as_patience(std::optional<double> seconds) {
  if (!seconds) return {};
  if (!(*seconds >= 0)) throw InvalidArgument{"a timeout must be zero or more seconds"};
  return std::chrono::duration<double>{*seconds};
}

}  // namespace nock::python
