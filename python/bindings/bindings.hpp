/// This header declares each file's part of the module, and the helpers that raise nock's errors.
#pragma once

#include "arguments.hpp"
#include "stub.hpp"

namespace nock::python {

/// This is `nock.Accepts`: the memory and the layouts that a consumer can take.
struct ConsumerSpec {
  Accepts accepts;
  Layouts layouts;
};

void bind_errors();
/// Sets the Python exception for `error`, as the class of that name in `nock._errors`.
void set_error(const Error& error, const char* class_name);

/// Sets the Python exception for `error`, with another message.
void set_reworded_error(const Error& error, const std::string& message);
/// Sets the Python exception for `error`, with `why` appended and `retryable` set to false.
void set_unretryable_error(const Error& error, const char* why);

/// Closes the batch's lease if the program dropped it while open, and returns a copy of the handle.
Batch close_dropped_lease(const Batch& batch);
inline Column close_dropped_lease(const Column& column) { return column; }

/// Returns whether `source` has one of Arrow's capsule methods for data.
bool is_arrow(nb::handle source);
/// Returns whether `source` is one of cuDF's frames, series, tables or columns.
bool is_cudf(nb::handle source);

/// Calls the function of that name in `nock._display`, which formats things for people.
template <class... Arguments>
nb::object display(const char* function, const Arguments&... arguments) {
  return call(nb::module_::import_("nock._display").attr(function), nb::make_tuple(arguments...));
}

/// Runs `lookup`, and raises a wrong column name as an error that is also a `KeyError`.
template <class Lookup>
auto with_key_errors(const Lookup& lookup) {
  try {
    return lookup();
  } catch (const InvalidArgument& error) {
    set_error(error, "NoSuchColumn");
    throw nb::python_error{};
  }
}

void bind_warnings();
void bind_runtime(nb::module_& module);
void bind_data(nb::module_& module);
void bind_tensors(nb::module_& module, nb::class_<Column>& column, nb::class_<Batch>& batch);
void bind_encode(nb::module_& module, nb::class_<Column>& column);
void bind_loader(nb::module_& module);
void bind_lease(nb::module_& module, nb::class_<Batch>& batch);
void bind_accepts(nb::module_& module);
void bind_import(nb::module_& module);
void bind_sim(nb::module_& module);
void bind_memcheck(nb::module_& module);
void bind_compare(nb::module_& module);
void bind_audit(nb::module_& module);
void bind_share(nb::module_& module);

}  // namespace nock::python
