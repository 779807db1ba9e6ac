/// This file binds `nock.compare`.
#include "bindings.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

nb::list mismatches_of(const Comparison& comparison) {
  nb::list all;
  for (const auto& [column, row, actual, expected] : comparison.mismatches) {
    all.append(
        nb::make_tuple(to_python_str(column), row, to_python_str(actual), to_python_str(expected)));
  }
  return all;
}

template <class Chunk>
Comparison compare_as(const char* importer, nb::handle actual, nb::handle expected,
                      const CompareOptions& options) {
  const nb::object import = nb::module_::import_("nock._core").attr(importer);
  const auto left = nb::cast<Chunk>(call(import, nb::make_tuple(actual)));
  const auto right = nb::cast<Chunk>(call(import, nb::make_tuple(expected)));
  return without_gil([&] { return compare(left, right, options); });
}

bool is_table(nb::handle data) {
  return nb::isinstance<nb::dict>(data) || nb::hasattr(data, "schema") ||
         nb::hasattr(data, "columns");
}

}  // namespace

void bind_compare(nb::module_& module) {
  nb::class_<Comparison>(module, "Comparison")
      .def_ro("differing", &Comparison::differing)
      .def_prop_ro("mismatches", mismatches_of)
      .def("__bool__", &Comparison::equal)
      .def("__repr__", [](const Comparison& self) { return to_python_str(self.report()); });
  module.def(
      "compare",
      [](nb::handle actual, nb::handle expected, double rtol, double atol, std::int64_t listed) {
        const CompareOptions options{rtol, atol, listed};
        return is_table(actual) ? compare_as<Batch>("batch", actual, expected, options)
                                : compare_as<Column>("column", actual, expected, options);
      },
      "actual"_a, "expected"_a, nb::kw_only(), "rtol"_a = 0.0, "atol"_a = 0.0, "listed"_a = 10);
}

}  // namespace nock::python
