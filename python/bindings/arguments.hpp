/// These functions convert Python arguments to the types of the C++ API.
#pragma once

#include "interpreter.hpp"
#include "nock/nock.hpp"

namespace nock::python {

/// The keyword arguments that `batch`, `column`, `to` and `offer` have in common.
struct CopyArguments {
  CopyArguments(nb::handle stream, std::optional<bool> copy, nb::handle schema,
                const std::string& validate, const std::string& release);

  StreamRef stream;
  Options options;
  /// This capsule owns `options.schema`.
  nb::object schema_capsule;
};

#define NOCK_COPY_PARAMETERS                                                                   \
  nb::handle stream, std::optional<bool> copy, nb::handle schema, const std::string &validate, \
      const std::string &release
#define NOCK_COPY_KEYWORDS                                                          \
  nb::kw_only(), nb::arg("stream") = nb::none(), nb::arg("copy") = nb::none(),      \
                 nb::arg("schema") = nb::none(), nb::arg("validate") = "structure", \
                 nb::arg("release") = "context"

Release as_release(const std::string& release, nb::handle stream);
Copy as_copy(std::optional<bool> copy) noexcept;
Destination as_destination(nb::handle device);
/// Accepts one device or a list of them.
std::vector<std::string> device_names(nb::handle devices);
Device as_device(nb::handle device);
StreamRef as_stream(nb::handle stream);
Patience as_patience(std::optional<double> seconds);

/// Escapes invalid bytes, since other libraries' names and messages need not be UTF-8.
nb::str to_python_str(std::string_view bytes);
/// Returns `str(value)` as UTF-8, and escapes what UTF-8 cannot encode.
std::string utf8_of(nb::handle value);

/// Raises `TypeError`: "`wanted`, not TYPE".
[[noreturn]] void throw_type_error(const std::string& wanted, nb::handle given);

}  // namespace nock::python
