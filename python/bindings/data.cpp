/// This file binds `Batch` and `Column`.

#include <algorithm>
#include <array>
#include <span>

#include "bindings.hpp"
#include "export.hpp"
#include "tensor_import.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

/// Runs `action` without the GIL on a copy of the handle, since another thread may lease the batch.
template <class Chunk, class Action>
auto with_snapshot(const Chunk& self, const Action& action) {
  const Chunk own = close_dropped_lease(self);
  return without_gil([&] { return action(own); });
}

nb::object call_pyarrow(const char* function, nb::handle self) {
  return call(nb::module_::import_("pyarrow").attr(function), nb::make_tuple(self));
}

/// Accepts whatever `nock.column` does, and any other sequence.
Column as_indices(nb::handle indices) {
  const bool is_array = is_arrow(indices) || is_cudf(indices) ||
                        (is_tensor(indices) && !nb::isinstance<nb::tuple>(indices));
  if (!is_array && !nb::hasattr(indices, "__len__"))
    throw_type_error("the indices must be a sequence or a tensor of integers", indices);
  const nb::object given = is_array ? nb::borrow(indices) : call_pyarrow("array", indices);
  const nb::object import = nb::module_::import_("nock._core").attr("column");
  return nb::cast<Column>(call(import, nb::make_tuple(given)));
}

Options options_for(const ConsumerSpec& consumer, const CopyArguments& arguments) {
  Options options = arguments.options;
  if (consumer.layouts == Layouts{}) return options;
  if (options.layouts != Layouts{})
    throw InvalidArgument{"give either a preset or the layouts of Accepts"};
  options.layouts = consumer.layouts;
  return options;
}

template <class Chunk, class... Extras>
nb::class_<Chunk> bind_common(nb::module_& module, const char* name, const Extras&... extras) {
  nb::class_<Chunk> type{module, name, nb::is_weak_referenceable(), nb::dynamic_attr(), extras...};
  type.def_prop_ro("device", [](const Chunk& self) { return self.device(); })
      .def_prop_ro("receipt", [](const Chunk& self) { return self.receipt(); })
      .def_prop_ro("nbytes",
                   [](const Chunk& self) {
                     return with_snapshot(self, [](const Chunk& own) { return own.nbytes(); });
                   })
      .def(
          "slice",
          [](const Chunk& self, std::int64_t offset, std::optional<std::int64_t> length) {
            return close_dropped_lease(self).slice(offset, length.value_or(INT64_MAX));
          },
          "offset"_a = 0, "length"_a = nb::none())
      .def(
          "take",
          [](const Chunk& self, nb::handle indices, nb::handle stream) {
            const StreamRef stream_ref = as_stream(stream);
            const Column rows = as_indices(indices);
            return with_snapshot(self,
                                 [&](const Chunk& own) { return own.take(rows, stream_ref); });
          },
          "indices"_a, nb::kw_only(), "stream"_a = nb::none())
      .def(
          "to",
          [](const Chunk& self, nb::handle device, NOCK_COPY_PARAMETERS) {
            const Destination destination = as_destination(device);
            const CopyArguments arguments{stream, copy, schema, validate, release};
            return with_snapshot(self, [&](const Chunk& own) {
              return own.to(destination, arguments.stream, arguments.options);
            });
          },
          "device"_a = nb::none(), NOCK_COPY_KEYWORDS)
      .def("to_arrow",
           [](nb::handle self) {
             return call_pyarrow(std::is_same_v<Chunk, Batch> ? "record_batch" : "array",
                                 call(self.attr("to"), nb::make_tuple("cpu")));
           })
      .def(
          "offer",
          [](const Chunk& self, const ConsumerSpec& consumer, NOCK_COPY_PARAMETERS) {
            const CopyArguments arguments{stream, copy, schema, validate, release};
            const Options options = options_for(consumer, arguments);
            return with_snapshot(self, [&](const Chunk& own) {
              return own.offer(consumer.accepts, arguments.stream, options);
            });
          },
          "accepts"_a, NOCK_COPY_KEYWORDS)
      .def(
          "dry_run",
          [](const Chunk& self, const ConsumerSpec& consumer, std::optional<bool> copy,
             nb::handle schema) {
            const CopyArguments arguments{nb::none(), copy, schema, "structure", "context"};
            const Options options = options_for(consumer, arguments);
            return with_snapshot(
                self, [&](const Chunk& own) { return own.dry_run(consumer.accepts, options); });
          },
          "accepts"_a, nb::kw_only(), "copy"_a = nb::none(), "schema"_a = nb::none())
      .def(
          "wait",
          [](const Chunk& self, nb::handle stream) {
            close_dropped_lease(self).wait(as_stream(stream));
          },
          "stream"_a)
      .def(
          "synchronize",
          [](const Chunk& self, std::optional<double> timeout) {
            const Patience patience = as_patience(timeout);
            with_snapshot(self, [&](const Chunk& own) { own.synchronize(patience); });
          },
          "timeout"_a = nb::none());
  bind_capsule_methods(type);
  return type;
}

Column column_at(const Batch& batch, std::int64_t index) {
  const std::int64_t columns = batch.num_columns();
  if (index >= -columns && index < columns)
    return close_dropped_lease(batch).column(index < 0 ? index + columns : index);
  throw nb::index_error(
      ("there is no column " + std::to_string(index) + " in a batch of " + std::to_string(columns))
          .c_str());
}

/// Runs `lookup` on the batch, and without the GIL if a path may make it wait for the device.
template <class Lookup>
auto look_up(const Batch& batch, std::span<const std::string> names, const Lookup& lookup) {
  const auto has_dot = [](const std::string& name) { return name.find('.') != std::string::npos; };
  return with_key_errors([&] {
    return std::ranges::any_of(names, has_dot) ? with_snapshot(batch, lookup)
                                               : lookup(close_dropped_lease(batch));
  });
}

Column field_of(const Column& column, nb::handle key) {
  std::string path;
  if (!nb::try_cast(key, path))
    throw_type_error("a column's key must be the name of a struct's field", key);
  return with_key_errors(
      [&] { return without_gil([&] { return detail::struct_field(column, path); }); });
}

/// This is `Column.__getitem__`. A plain method of that name would make a column a sequence, which
/// NumPy, PyTorch and `iter` would then try to read by position.
PyObject* column_subscript(PyObject* self, PyObject* key) noexcept {
  const auto method = nb::steal(PyObject_GetAttrString(self, "_field"));
  return method.is_valid() ? PyObject_CallFunctionObjArgs(method.ptr(), key, nullptr) : nullptr;
}

nb::object as_numpy(nb::handle self, nb::handle dtype, nb::handle copy) {
  return call(nb::module_::import_("nock._numpy").attr("as_numpy"),
              nb::make_tuple(self, dtype, copy));
}

nb::list column_names(const Batch& batch) {
  nb::list names;
  for (const std::string& name : batch.column_names()) names.append(to_python_str(name));
  return names;
}

nb::str type_of(const Column& column) { return to_python_str(detail::type_name(column)); }

/// Returns the names of the columns' types, or None while the batch is leased. This does not close
/// a dropped lease, since that may wait for the device.
nb::object types_of(nb::handle self) {
  const auto& batch = nb::cast<const Batch&>(self);
  nb::list types;
  try {
    for (std::int64_t i = 0; i < batch.num_columns(); ++i) types.append(type_of(batch.column(i)));
  } catch (const Leased&) {
    return nb::none();
  }
  return types;
}

}  // namespace

void bind_data(nb::module_& module) {
  static const std::array<PyType_Slot, 2> slots{
      {{Py_mp_subscript, reinterpret_cast<void*>(column_subscript)}, {}}};
  auto column = bind_common<Column>(module, "Column", nb::type_slots(slots.data()));
  column.def("__len__", &Column::length)
      .def("_field", field_of, "key"_a.none())
      .def("__array__", as_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def_prop_ro("name", [](const Column& self) { return to_python_str(self.name()); })
      .def_prop_ro(
          "type",
          [](nb::handle self) -> nb::object { return call_pyarrow("field", self).attr("type"); })
      .def_prop_ro(
          "null_count",
          [](const Column& self) { return without_gil([&] { return self.null_count(); }); })
      .def("__repr__", [](nb::handle self) {
        return display("column_text", self, type_of(nb::cast<const Column&>(self)));
      });

  auto batch = bind_common<Batch>(module, "Batch");
  bind_lease(module, batch);
  bind_tensors(module, column, batch);
  bind_encode(module, column);
  // len() counts rows but indexing gives columns, so Python's default reversed() would be wrong.
  batch.attr("__reversed__") = nb::none();
  batch.def("__len__", &Batch::num_rows)
      .def_prop_ro("num_rows", &Batch::num_rows)
      .def_prop_ro("num_columns", &Batch::num_columns)
      .def_prop_ro("column_names", column_names)
      .def_prop_ro("schema", [](nb::handle self) { return call_pyarrow("schema", self); })
      .def(
          "__getitem__",
          [](const Batch& self, const std::string& name) {
            return look_up(self, {&name, 1}, [&](const Batch& own) { return own.column(name); });
          },
          "key"_a)
      .def("__getitem__", column_at, "key"_a)
      .def("__contains__",
           [](const Batch& self, nb::handle name) {
             std::string path;
             return nb::try_cast(name, path) && detail::has_column(self, path);
           })
      .def(
          "select",
          [](const Batch& self, const std::vector<std::string>& names) {
            return look_up(self, names, [&](const Batch& own) { return own.select(names); });
          },
          "names"_a)
      .def("__repr__", [](nb::handle self) { return display("batch_text", self, types_of(self)); })
      .def("_repr_html_",
           [](nb::handle self) { return display("batch_html", self, types_of(self)); });
}

}  // namespace nock::python
