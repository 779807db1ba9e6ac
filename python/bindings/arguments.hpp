/// Python's arguments as the C++ API's.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "interpreter.hpp"
#include "nock/nock.hpp"

namespace nock::python {

/// The arguments that `batch`, `column` and `to` share.
struct Request {
  Request(nb::handle device, nb::handle stream, std::optional<bool> copy,
          const std::string& release);

  Destination destination;
  StreamRef stream;
  Options options;
};

Device as_device(nb::handle device);
StreamRef as_stream(nb::handle stream);
Patience as_patience(std::optional<double> seconds);

/// Foreign names and messages need not be UTF-8.
nb::str as_text(std::string_view bytes);

/// Raises `TypeError`: "`wanted`, not TYPE".
[[noreturn]] void wrong_type(const std::string& wanted, nb::handle given);

}  // namespace nock::python
