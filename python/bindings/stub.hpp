/// The stub `_core.pyi` gives the module its docstrings, and its errors for wrong arguments.
#pragma once

#include "interpreter.hpp"

namespace nock::python {

/// Hands the finished module to `nock._stub`, which wraps each function that the stub declares.
void apply_stub(nb::module_& module);

/// A class with a constructor needs these slots. Without them, nanobind calls its own `__init__`
/// directly, and not the wrapped one.
nb::type_slots wrapped_init();

}  // namespace nock::python
