/// This file binds `nock.batch` and `nock.column`, which import other libraries' data.
#include <algorithm>
#include <array>

#include "bindings.hpp"
#include "capsules.hpp"
#include "tensor_import.hpp"

namespace nock::python {
namespace {

using namespace nb::literals;

/// Says where each chunk of a stream goes as it is read. By default a chunk stays where it is.
struct ChunkTarget {
  Destination destination = {};
  StreamRef stream = {};
  Options options = {};
};

template <class Chunk, class Array>
std::vector<Chunk> import_array(const nb::object& capsules, const ChunkTarget& each) {
  if (!nb::isinstance<nb::tuple>(capsules) || nb::len(capsules) != 2) {
    throw InvalidArray{"the producer must return a tuple of a schema and an array capsule"};
  }
  auto* schema = adopt_struct<ArrowSchema>(capsules[0]);
  auto* array = adopt_struct<Array>(capsules[1]);
  return {without_gil(
      [&] { return Chunk::import(schema, array, each.destination, each.stream, each.options); })};
}

template <class Chunk, class Stream>
std::vector<Chunk> import_stream(const nb::object& capsule, const ChunkTarget& each) {
  auto* stream = adopt_struct<Stream>(capsule);
  return without_gil([&] {
    return Reader<Chunk>::import(stream, each.destination, each.stream, each.options).read_all();
  });
}

/// cuDF's own export has no names, and is wrong for a slice, so `nock._cudf` mends it first.
template <class Chunk>
Chunk import_cudf(nb::handle source, const ChunkTarget& target) {
  std::optional<std::uintptr_t> stream;
  if (target.stream.named()) stream = reinterpret_cast<std::uintptr_t>(target.stream.native());
  const nb::object exported =
      call(nb::module_::import_("nock._cudf.objects").attr("exported"),
           nb::make_tuple(source, stream, target.options.copy != Copy::never));
  const Chunk chunk = import_array<Chunk, ArrowDeviceArray>(exported.attr("capsules"), target)[0];
  const Receipt copy{.zero_copy = false,
                     .bytes_on_device = nb::cast<std::int64_t>(exported.attr("copied_bytes")),
                     .route = Route::copy_on_device,
                     .reason = Reason::misaligned,
                     .detail = utf8_of(exported.attr("why_copied"))};
  return copy.detail.empty() ? chunk : detail::after_step(copy, chunk);
}

bool is_arrow_array(nb::handle source) {
  return nb::hasattr(source, "__arrow_c_device_array__") ||
         nb::hasattr(source, "__arrow_c_array__");
}

/// Returns whether `source` is a stream that can be read only once, unlike a table.
bool is_reader(nb::handle source) {
  return !is_arrow_array(source) && !nb::hasattr(source, "__len__");
}

/// Imports every chunk of `source`, through the best capsule method that it has.
template <class Chunk>
std::vector<Chunk> chunks_of(nb::handle source, const ChunkTarget& each = {}) {
  if (nb::isinstance<Chunk>(source))
    return {close_dropped_lease(nb::cast<const Chunk&>(source)).slice(0, INT64_MAX)};
  // The device methods come first, since the others may copy to the host or refuse. The plain
  // array method comes last, since it refuses data with several chunks.
  constexpr std::array<
      std::pair<const char*, std::vector<Chunk> (*)(const nb::object&, const ChunkTarget&)>, 4>
      methods{{
          {"__arrow_c_device_array__", import_array<Chunk, ArrowDeviceArray>},
          {"__arrow_c_device_stream__", import_stream<Chunk, ArrowDeviceArrayStream>},
          {"__arrow_c_stream__", import_stream<Chunk, ArrowArrayStream>},
          {"__arrow_c_array__", import_array<Chunk, ArrowArray>},
      }};
  for (const auto& [method, import] : methods) {
    if (nb::hasattr(source, method)) return import(call(source.attr(method)), each);
  }
  if (nb::isinstance<nb::str>(source) || nb::hasattr(source, "__fspath__"))
    throw_type_error("the data must be in memory (to read a file, use nock.load)", source);
  throw_type_error(
      "the data must have an Arrow capsule method such as __arrow_c_array__ or "
      "__arrow_c_stream__ (for a PyArrow dataset, pass its .scanner().to_reader(), and for a "
      "scanner its .to_reader())",
      source);
}

template <class Chunk>
Chunk join(const std::vector<Chunk>& chunks, const Destination& destination,
           const StreamRef& stream, const Options& options) {
  return without_gil([&] { return Chunk::join(chunks, destination, stream, options); });
}

Column tensor_column(TensorImport& tensors, nb::handle name, nb::handle value,
                     const Options& options) {
  try {
    return tensors.to_part(value, options);
  } catch (const Error& error) {
    set_reworded_error(error,
                       std::string{"column "} + nb::repr(name).c_str() + ": " + error.what());
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_BufferError)) throw;
    nb::raise_from(error, PyExc_BufferError, "column %s: %s", nb::repr(name).c_str(),
                   utf8_of(error.value()).c_str());
  }
  throw nb::python_error{};
}

Batch batch_of_dict(const nb::dict& source, const Destination& destination,
                    const CopyArguments& arguments) {
  std::vector<std::pair<std::string, std::vector<Column>>> parts;
  TensorImport tensors{arguments.stream};
  const Copy may_copy = arguments.options.copy == Copy::never ? Copy::never : Copy::when_needed;
  for (const auto [name, value] : source) {
    if (!nb::isinstance<nb::str>(name)) throw_type_error("a column's name must be a str", name);
    if (is_cudf(value)) {
      const ChunkTarget in_place{.stream = arguments.stream, .options = {.copy = may_copy}};
      parts.emplace_back(nb::cast<std::string>(name),
                         std::vector{import_cudf<Column>(value, in_place)});
      continue;
    }
    if (!is_arrow(value)) {
      if (!is_tensor(value))
        throw_type_error(
            std::string{"column "} + nb::repr(name).c_str() +
                " must be a tensor, or an Arrow array such as pyarrow.array(...) makes",
            value);
      parts.emplace_back(nb::cast<std::string>(name),
                         std::vector{tensor_column(tensors, name, value, arguments.options)});
      continue;
    }
    const ChunkTarget each{.options = {.borrowed = arguments.options.borrowed && is_reader(value)}};
    parts.emplace_back(nb::cast<std::string>(name), chunks_of<Column>(value, each));
  }
  // Columns that can travel together make one transfer rather than one each.
  const bool together = std::ranges::all_of(parts, [&](const auto& part) {
    return part.second.size() == 1 && part.second[0].device() == parts[0].second[0].device();
  });
  // A schema describes the whole batch, and a preset's errors need its names, so both come last.
  Options each = arguments.options;
  each.schema = nullptr;
  each.layouts = {};
  std::vector<std::pair<std::string, Column>> columns;
  columns.reserve(parts.size());
  for (const auto& [name, chunks] : parts) {
    const Column joined = together ? chunks[0] : join(chunks, destination, arguments.stream, each);
    // If importing a tensor copied it, the receipt must still say so.
    columns.emplace_back(
        name, joined.receipt().zero_copy && !chunks[0].receipt().zero_copy ? chunks[0] : joined);
  }
  Options rest{may_copy, arguments.options.release, arguments.options.schema,
               arguments.options.layouts};
  if (together) rest = arguments.options;
  return without_gil(
      [&] { return Batch::from_columns(columns, destination, arguments.stream, rest); });
}

template <class Chunk>
Chunk import_data(nb::handle source, nb::handle device, NOCK_COPY_PARAMETERS, bool borrowed) {
  const Destination destination = as_destination(device);
  CopyArguments arguments{stream, copy, schema, validate, release};
  arguments.options.borrowed = borrowed;
  if (is_cudf(source))
    return import_cudf<Chunk>(source, {destination, arguments.stream, arguments.options});
  if constexpr (std::is_same_v<Chunk, Batch>) {
    if (nb::isinstance<nb::dict>(source))
      return batch_of_dict(nb::borrow<nb::dict>(source), destination, arguments);
    if (!is_arrow(source) && is_tensor(source))
      throw_type_error("a batch needs names, so pass a dict of tensors", source);
  } else if (!is_arrow(source) && is_tensor(source)) {
    return TensorImport{arguments.stream}.to_column(source, destination, arguments.options);
  }
  try {
    // One array goes to its device in one call, whose receipt then counts every wait.
    const bool is_one_array =
        !nb::isinstance<Chunk>(source) && nb::hasattr(source, "__arrow_c_device_array__");
    if (!is_one_array && (!borrowed || !is_reader(source)))
      return join(chunks_of<Chunk>(source), destination, arguments.stream, arguments.options);
    // A borrowed reader's next chunk may overwrite this one, so each is copied as it comes.
    const auto copies =
        chunks_of<Chunk>(source, {destination, arguments.stream, arguments.options});
    return copies.size() == 1 ? copies[0]
                              : join(copies, destination, arguments.stream,
                                     {.release = arguments.options.release});
  } catch (const Error& error) {
    // A table can be read again. A second try on a reader would succeed, with no rows.
    // After `OutOfMemory`, a user may raise a limit and try again, even if it is not retryable.
    const bool invites_retry = error.retryable() || error.code() == ErrorCode::out_of_memory;
    if (!invites_retry || !is_reader(source)) throw;
    set_unretryable_error(
        error,
        "; but the stream has been read, so to retry, keep nock.batch(stream) and call "
        "its .to(device)");
    throw nb::python_error{};
  }
}

template <class Chunk>
void bind_importer(nb::module_& module, const char* name) {
  module.def(name, import_data<Chunk>, "obj"_a.none(), "device"_a = nb::none(), NOCK_COPY_KEYWORDS,
             "borrowed"_a = false);
}

}  // namespace

bool is_cudf(nb::handle source) {
  const nb::handle library = PyDict_GetItemString(PyImport_GetModuleDict(), "pylibcudf");
  // Another thread may be halfway through importing it.
  if (!library.is_valid() || !nb::hasattr(library, "Table")) return false;
  return nb::hasattr(source.type(), "to_pylibcudf") ||
         nb::isinstance(source, library.attr("Table")) ||
         nb::isinstance(source, library.attr("Column")) ||
         nb::isinstance(source, library.attr("io").attr("TableWithMetadata"));
}

bool is_arrow(nb::handle source) {
  return is_arrow_array(source) || nb::hasattr(source, "__arrow_c_device_stream__") ||
         nb::hasattr(source, "__arrow_c_stream__");
}

void bind_import(nb::module_& module) {
  module.def("is_cudf", is_cudf, "source"_a.none());
  bind_importer<Batch>(module, "batch");
  bind_importer<Column>(module, "column");
}

}  // namespace nock::python
