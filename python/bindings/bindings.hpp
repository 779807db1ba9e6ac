#pragma once

#include "arguments.hpp"

namespace nock::python {

void bind_errors();
/// Sets the Python exception for `error`, as the class of that name in `nock._errors`.
void set_error(const Error& error, const char* class_name);

void bind_runtime(nb::module_& module);
void bind_data(nb::module_& module);
void bind_dlpack(nb::class_<Column>& column);
void bind_import(nb::module_& module);
void bind_sim(nb::module_& module);

}  // namespace nock::python
