/// Python's arguments as the C++ API's.
#pragma once

#include "interpreter.hpp"
#include "nock/nock.hpp"

namespace nock::python {

/// The keywords that `batch`, `column`, `to` and `offer` share.
struct CopyArguments {
  CopyArguments(nb::handle stream, std::optional<bool> copy, nb::handle schema,
                const std::string& validate, const std::string& release);

  StreamRef stream;
  Options options;
  /// Owns `options.schema`.
  nb::object schema_capsule;
};

#define NOCK_COPY_PARAMETERS                                                                   \
  nb::handle stream, std::optional<bool> copy, nb::handle schema, const std::string &validate, \
      const std::string &release
#define NOCK_COPY_KEYWORDS                                                          \
  nb::kw_only(), nb::arg("stream") = nb::none(), nb::arg("copy") = nb::none(),      \
                 nb::arg("schema") = nb::none(), nb::arg("validate") = "structure", \
                 nb::arg("release") = "context"

Copy as_copy(std::optional<bool> copy) noexcept;
Destination as_destination(nb::handle device);
/// Of one device or a list of them.
std::vector<std::string> device_names(nb::handle devices);
Device as_device(nb::handle device);
StreamRef as_stream(nb::handle stream);
Patience as_patience(std::optional<double> seconds);

/// Foreign names and messages need not be UTF-8.
nb::str to_python_str(std::string_view bytes);
/// Its `str`, even if that holds what UTF-8 cannot.
std::string utf8_of(nb::handle value);

/// Raises `TypeError`: "`wanted`, not TYPE".
[[noreturn]] void throw_type_error(const std::string& wanted, nb::handle given);

}  // namespace nock::python
