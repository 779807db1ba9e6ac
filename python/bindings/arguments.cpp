#include "arguments.hpp"

#include "capsules.hpp"

namespace nock::python {
namespace {

/// Accepts a string, or an object that prints as a name, such as a `torch.device`.
std::string device_name(nb::handle device) {
  if (!nb::isinstance<nb::str>(device) && !nb::hasattr(device, "type")) {
    throw_type_error("a device must be a name such as 'cuda:0'", device);
  }
  return utf8_of(device);
}

nb::object handle_of(nb::handle stream) {
  if (nb::hasattr(stream, "__cuda_stream__")) {
    const nb::object protocol = stream.attr("__cuda_stream__");
    return (PyCallable_Check(protocol.ptr()) != 0 ? call(protocol) : protocol)[1];
  }
  // Older versions of PyTorch and CuPy have these attributes instead.
  for (const char* attribute : {"cuda_stream", "ptr"}) {
    if (nb::hasattr(stream, attribute)) return stream.attr(attribute);
  }
  return nb::borrow(stream);
}

/// Returns whether `value` is `second`, and throws if it is neither choice.
bool is_second_choice(const char* keyword, const std::string& value, const char* first,
                      const char* second) {
  if (value == first || value == second) return value == second;
  throw InvalidArgument{std::string{keyword} + " must be '" + first + "' or '" + second +
                        "', not '" + value + "'"};
}

}  // namespace

std::vector<std::string> device_names(nb::handle devices) {
  if (!nb::isinstance<nb::list>(devices) && !nb::isinstance<nb::tuple>(devices))
    return {device_name(devices)};
  std::vector<std::string> names;
  for (const nb::handle each : devices) names.push_back(device_name(each));
  return names;
}

Destination as_destination(nb::handle device) {
  if (device.is_none()) return {};
  if (nb::isinstance<Device>(device)) return nb::cast<Device>(device);
  const std::vector<std::string> names = device_names(device);
  // The first use of a GPU starts its driver, which takes a while.
  return without_gil([&] { return Destination::first_of(names); });
}

nb::str to_python_str(std::string_view bytes) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it gets the size too
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace");
  if (!text) throw nb::python_error{};
  return nb::steal<nb::str>(text);
}

std::string utf8_of(nb::handle value) {
  const auto bytes = nb::steal<nb::bytes>(
      PyUnicode_AsEncodedString(nb::str(value).ptr(), "utf-8", "backslashreplace"));
  if (!bytes.is_valid()) throw nb::python_error{};
  return {bytes.c_str(), bytes.size()};
}

void throw_type_error(const std::string& wanted, nb::handle given) {
  throw nb::type_error((wanted + ", not " + nb::inst_name(given).c_str()).c_str());
}

CopyArguments::CopyArguments(NOCK_COPY_PARAMETERS) : stream(as_stream(stream)) {
  options.copy = as_copy(copy);
  if (is_second_choice("validate", validate, "structure", "full"))
    options.validate = Validate::full;
  options.release = as_release(release, stream);
  if (schema.is_none()) return;
  if (nb::isinstance<nb::str>(schema)) {
    if (!schema.equal(nb::str("cudf"))) {
      throw InvalidArgument{std::string{"the only schema preset is 'cudf', not "} +
                            nb::repr(schema).c_str()};
    }
    options.layouts = Layouts::cudf();
    return;
  }
  if (!nb::hasattr(schema, "__arrow_c_schema__"))
    throw_type_error("a schema must have __arrow_c_schema__", schema);
  schema_capsule = call(schema.attr("__arrow_c_schema__"));
  options.schema = borrow_struct<ArrowSchema>(schema_capsule);
}

Release as_release(const std::string& release, nb::handle stream) {
  if (!is_second_choice("release", release, "context", "stream")) return Release::context;
  if (nb::isinstance<nb::int_>(stream) && stream > nb::int_(2)) {
    throw InvalidArgument{
        "release='stream' needs a stream object, which nock can keep alive, not a handle"};
  }
  // Producers' callbacks need the GIL, which only a Python thread can be sure to get.
  detail::start_release_thread(start_daemon_thread);
  return Release::stream;
}

Copy as_copy(std::optional<bool> copy) noexcept {
  return !copy ? Copy::when_needed : *copy ? Copy::always : Copy::never;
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
    throw_type_error("a stream must be a handle or have __cuda_stream__", stream);
  }
  std::uintptr_t number = 0;
  if (!nb::try_cast(handle, number)) {
    throw InvalidArgument{std::string{nb::str(handle).c_str()} + " is not a stream handle"};
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return StreamRef{reinterpret_cast<void*>(number),
                   handle.is(stream) ? nullptr : keep_alive(stream)};
}

Patience as_patience(std::optional<double> seconds) {
  if (!seconds) return {};
  if (!(*seconds >= 0)) throw InvalidArgument{"a timeout must be zero or more seconds"};
  return std::chrono::duration<double>{*seconds};
}

}  // namespace nock::python
