/// `Batch` and `Column`.
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "capsules.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

void refuse_unknown(const nb::kwargs& keywords) {
  for (const auto [name, value] : keywords) {
    if (!value.is_none())
      throw Unsupported{std::string{"unknown keyword "} + nb::repr(name).c_str()};
  }
}

template <class Chunk>
nb::object export_schema(const Chunk& self) {
  const NewCapsule<ArrowSchema> schema;
  self.export_schema(schema.value);
  return schema.object;
}

template <class Array, class Chunk, class... Options>
nb::tuple export_array(const Chunk& self, const Options&... options) {
  const NewCapsule<ArrowSchema> schema;
  const NewCapsule<Array> array;
  without_gil([&] { self.export_to(schema.value, array.value, options...); });
  return nb::make_tuple(schema.object, array.object);
}

template <class Stream, class Chunk, class... Options>
nb::object export_stream(const Chunk& self, const Options&... options) {
  const NewCapsule<Stream> stream;
  Reader<Chunk>::of({self}).export_to(stream.value, options...);
  return stream.object;
}

template <class Chunk>
void bind_capsule_methods(nb::class_<Chunk>& type) {
  // PyArrow drops the event, so by default pending work is finished first.
  type.def("__arrow_c_schema__", export_schema<Chunk>)
      .def(
          "__arrow_c_array__",
          [](const Chunk& self, nb::handle /*requested*/) {
            return export_array<ArrowArray>(self);
          },
          "requested_schema"_a = nb::none())
      .def(
          "__arrow_c_stream__",
          [](const Chunk& self, nb::handle /*requested*/) {
            return export_stream<ArrowArrayStream>(self);
          },
          "requested_schema"_a = nb::none())
      .def(
          "__arrow_c_device_array__",
          [](const Chunk& self, nb::handle /*requested*/, std::optional<bool> sync,
             const nb::kwargs& rest) {
            refuse_unknown(rest);
            return export_array<ArrowDeviceArray>(self, ExportOptions{!sync.value_or(true)});
          },
          "requested_schema"_a = nb::none(), nb::kw_only(), "sync"_a = nb::none(), "kwargs"_a)
      .def(
          "__arrow_c_device_stream__",
          [](const Chunk& self, nb::handle /*requested*/, std::optional<bool> sync,
             const nb::kwargs& rest) {
            refuse_unknown(rest);
            return export_stream<ArrowDeviceArrayStream>(self, ExportOptions{!sync.value_or(true)});
          },
          "requested_schema"_a = nb::none(), nb::kw_only(), "sync"_a = nb::none(), "kwargs"_a);
}

template <class Chunk>
nb::class_<Chunk> bind_shared(nb::module_& module, const char* name, const char* doc) {
  nb::class_<Chunk> type{module, name, doc, nb::is_weak_referenceable()};
  type.def_prop_ro("device", [](const Chunk& self) { return self.device(); })
      .def_prop_ro(
          "receipt", [](const Chunk& self) { return self.receipt(); },
          "What the call that made this object did.")
      .def_prop_ro(
          "nbytes", [](const Chunk& self) { return without_gil([&] { return self.nbytes(); }); },
          "The bytes that the rows in view use.")
      .def(
          "slice",
          [](const Chunk& self, std::int64_t offset, std::optional<std::int64_t> length) {
            return self.slice(offset, length.value_or(INT64_MAX));
          },
          "offset"_a = 0, "length"_a = nb::none(), "Some rows of the same memory.")
      .def(
          "to",
          [](const Chunk& self, nb::handle device, nb::handle stream, std::optional<bool> copy,
             const std::string& release) {
            const Request request{device, stream, copy, release};
            return without_gil(
                [&] { return self.to(request.destination, request.stream, request.options); });
          },
          "device"_a = nb::none(), nb::kw_only(), "stream"_a = nb::none(), "copy"_a = nb::none(),
          "release"_a = "context", "The same data on a device, copied only if it must be.")
      .def(
          "wait", [](const Chunk& self, nb::handle stream) { self.wait(as_stream(stream)); },
          "stream"_a, "Hold a stream back until the data is ready. The host does not block.")
      .def(
          "synchronize",
          [](const Chunk& self, std::optional<double> timeout) {
            const Patience patience = as_patience(timeout);
            without_gil([&] { self.synchronize(patience); });
          },
          "timeout"_a = nb::none(),
          "Block until the data is ready, for at most `timeout` seconds.");
  bind_capsule_methods(type);
  return type;
}

/// Makes a wrong column name a `KeyError` too.
template <class Lookup>
auto naming_columns(const Lookup& lookup) {
  try {
    return lookup();
  } catch (const InvalidArgument& error) {
    set_error(error, "NoSuchColumn");
    throw nb::python_error{};
  }
}

Column column_at(const Batch& batch, std::int64_t index) {
  const std::int64_t columns = batch.num_columns();
  if (index >= -columns && index < columns)
    return batch.column(index < 0 ? index + columns : index);
  throw nb::index_error(
      ("there is no column " + std::to_string(index) + " in a batch of " + std::to_string(columns))
          .c_str());
}

nb::list column_names(const Batch& batch) {
  nb::list names;
  for (const std::string& name : batch.column_names()) names.append(as_text(name));
  return names;
}

nb::object pyarrow(const char* function) { return nb::module_::import_("pyarrow").attr(function); }

}  // namespace

void bind_data(nb::module_& module) {
  auto column = bind_shared<Column>(module, "Column", "One immutable Arrow array on a device.");
  column.def("__len__", &Column::length)
      .def_prop_ro("name", [](const Column& self) { return as_text(self.name()); })
      .def_prop_ro(
          "type", [](nb::handle self) -> nb::object { return pyarrow("field")(self).attr("type"); },
          "The type, as PyArrow's.")
      .def_prop_ro(
          "null_count",
          [](const Column& self) { return without_gil([&] { return self.null_count(); }); })
      .def("__repr__", [](const Column& self) {
        return nb::str("<nock.Column {!r}: {} rows of format {!r} on {}>")
            .format(as_text(self.name()), self.length(), as_text(self.format()),
                    self.device().name());
      });
  bind_dlpack(column);

  bind_shared<Batch>(module, "Batch", "An immutable Arrow record batch on a device.")
      .def("__len__", &Batch::num_rows)
      .def_prop_ro("num_rows", &Batch::num_rows)
      .def_prop_ro("num_columns", &Batch::num_columns)
      .def_prop_ro("column_names", column_names)
      .def_prop_ro(
          "schema", [](nb::handle self) { return pyarrow("schema")(self); },
          "The schema, as PyArrow's.")
      .def(
          "__getitem__",
          [](const Batch& self, const std::string& name) {
            return naming_columns([&] { return self.column(name); });
          },
          "key"_a)
      .def("__getitem__", column_at, "key"_a)
      .def("__contains__",
           [](const Batch& self, nb::handle name) {
             return column_names(self).attr("__contains__")(name);
           })
      .def(
          "select",
          [](const Batch& self, const std::vector<std::string>& names) {
            return naming_columns([&] { return self.select(names); });
          },
          "names"_a, "Some columns of the same memory.")
      .def("__repr__", [](const Batch& self) {
        return nb::str("<nock.Batch: {} rows, {} columns on {}>")
            .format(self.num_rows(), self.num_columns(), self.device().name());
      });
}

}  // namespace nock::python
