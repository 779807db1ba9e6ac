#include "export.hpp"

#include <string>
#include <string_view>
#include <type_traits>

#include "bindings.hpp"
#include "capsules.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

/// PyArrow ignores the event, so an export waits for pending work unless `sync` is false.
ExportOptions export_options(const Event& ready, std::optional<bool> sync,
                             const nb::kwargs& unknown) {
  for (const auto [name, value] : unknown) {
    if (!value.is_none())
      throw Unsupported{std::string{"unknown keyword "} + nb::repr(name).c_str()};
  }
  try {
    if (!sync) std::ignore = ready.done();
  } catch (const Unsupported&) {
    // Only the consumer can wait for a device without a backend.
    sync = false;
  }
  return {.consumer_waits = !sync.value_or(true)};
}

std::string_view field_name(const ArrowSchema* field) noexcept {
  return field->name ? field->name : "";
}

/// Throws if `requested`, which has as many children as `own`, has another name for one of them.
void require_same_names(const ArrowSchema& own, const ArrowSchema& requested) {
  for (std::int64_t i = 0; i < own.n_children; ++i) {
    const std::string_view name = field_name(own.children[i]);
    const std::string_view other = field_name(requested.children[i]);
    if (name == other) continue;
    throw InvalidArgument{"the requested schema has '" + std::string{other} +
                          "' where the data has '" + std::string{name} +
                          "'; to rename fields by position, call .to(schema=...) first"};
  }
}

/// Throws if converting `own` to `requested`, which has its shape, renames a field of a struct or a
/// union. The names of a list's items and of a map's parts mean nothing.
void forbid_renaming(const ArrowSchema& own, const ArrowSchema& requested,
                     bool is_map_entry = false) {
  const std::string_view format = own.format;
  if ((format == "+s" && !is_map_entry) || format.starts_with("+u"))
    require_same_names(own, requested);
  for (std::int64_t i = 0; i < own.n_children; ++i)
    forbid_renaming(*own.children[i], *requested.children[i], format == "+m");
  if (own.dictionary) forbid_renaming(*own.dictionary, *requested.dictionary);
}

/// Converts to the requested schema if nock can. The protocol allows ignoring the request, but a
/// request is for another layout of the same fields, so it never renames one.
template <class Chunk>
Chunk as_requested(Chunk chunk, nb::handle requested) {
  if (requested.is_none()) return chunk;
  const Options options{.schema = borrow_struct<ArrowSchema>(requested)};
  const NewCapsule<ArrowSchema> own;
  chunk.export_schema(own.value);
  try {
    // The conversion comes first, since it checks that the request is well formed.
    Chunk converted = without_gil([&] { return chunk.to({}, {}, options); });
    forbid_renaming(*own.value, *options.schema);
    return converted;
  } catch (const Unsupported&) {
    return chunk;
  }
}

template <class Chunk>
nb::object export_schema(const Chunk& self) {
  const NewCapsule<ArrowSchema> schema;
  self.export_schema(schema.value);
  return schema.object;
}

template <class Array, class Chunk, class... Options>
nb::tuple export_array(const Chunk& self, nb::handle requested, const Options&... options) {
  const Chunk chunk = as_requested(close_dropped_lease(self), requested);
  const NewCapsule<ArrowSchema> schema;
  const NewCapsule<Array> array;
  without_gil([&] { chunk.export_to(schema.value, array.value, options...); });
  return nb::make_tuple(schema.object, array.object);
}

template <class Stream, class Chunk, class... Options>
nb::object export_stream(const Chunk& self, nb::handle requested, const Options&... options) {
  const NewCapsule<Stream> stream;
  Reader<Chunk>::of({as_requested(close_dropped_lease(self), requested)})
      .export_to(stream.value, options...);
  return stream.object;
}

}  // namespace

template <class Chunk>
void bind_capsule_methods(nb::class_<Chunk>& type) {
  const auto on_device = [&](const char* name, auto method) {
    type.def(
        name,
        [method](const Chunk& self, nb::handle requested, std::optional<bool> sync,
                 const nb::kwargs& unknown) {
          return method(self, requested, export_options(self.ready(), sync, unknown));
        },
        "requested_schema"_a = nb::none(), nb::kw_only(), "sync"_a = nb::none(), "kwargs"_a);
  };
  on_device("__arrow_c_device_array__", export_array<ArrowDeviceArray, Chunk, ExportOptions>);
  on_device("__arrow_c_device_stream__",
            export_stream<ArrowDeviceArrayStream, Chunk, ExportOptions>);
  type.def("__arrow_c_schema__", export_schema<Chunk>)
      .def(
          "__arrow_c_array__",
          [](const Chunk& self, nb::handle requested) {
            return export_array<ArrowArray>(self, requested);
          },
          "requested_schema"_a = nb::none())
      .def(
          "__arrow_c_stream__",
          [](const Chunk& self, nb::handle requested) {
            return export_stream<ArrowArrayStream>(self, requested);
          },
          "requested_schema"_a = nb::none());
}

template void bind_capsule_methods(nb::class_<Batch>&);
template void bind_capsule_methods(nb::class_<Column>&);

}  // namespace nock::python
