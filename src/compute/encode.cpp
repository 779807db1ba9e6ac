#include "compute/encode.hpp"

#include <numeric>
#include <set>

#include "base/strings.hpp"
#include "compute/host_fallback.hpp"
#include "compute/output_buffers.hpp"
#include "compute/row_sources.hpp"
#include "device/access.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "types/invalid.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

bool is_plain_list(const Layout& layout) noexcept {
  return (layout.kind == Kind::list && !layout.is_map) || layout.kind == Kind::list_view ||
         layout.kind == Kind::fixed_list;
}

/// Returns the data with each of these nodes cut to the rows that its parents use, so that a slice
/// costs only its own values. That rewrites the parents' offsets, and copies nothing else.
DeviceArray trimmed(const DeviceArray& data, std::span<const EncodedNode> nodes,
                    const StreamRef& stream) {
  std::set<const Field*> parents;
  bool is_tight = true;
  for (const EncodedNode& node : nodes) {
    const Field* field = data.field.get();
    const Array* array = &data.array;
    for (const std::size_t step : node.steps) {
      parents.insert(field);
      is_tight &= array->packed || (field->layout.kind == Kind::structure &&
                                    array->children[step].length == array->length);
      field = &field->children[step];
      array = &array->children[step];
    }
  }
  if (is_tight) return data;
  CopyRequest request{is_host(data.location.space) ? StreamRef{} : stream};
  request.plan.may_alias = [&](const Field& from, const Field& /*to*/, const Array& /*array*/,
                               int64_t /*first*/) { return !parents.contains(&from); };
  return *copy_to(data.location, data, request);
}

/// Returns how the kernel finds codes, and keeps the memory that it reads for that.
Lookup lookup_for(const CodeSource& source, const ResolvedDevice& location, ExecContext& context) {
  if (const auto* hash = std::get_if<Hash>(&source))
    return {.size = hash->buckets, .seed = hash->seed};
  if (const auto* vocabulary = std::get_if<TablePtr>(&source)) {
    const Buffer table = (*vocabulary)->on(location);
    context.keep(table);
    return {.table = table.data,
            .size = (*vocabulary)->slots(),
            .unknown = (*vocabulary)->unknown(),
            .kind = LookupKind::vocabulary};
  }
  const DeviceArray& codes = *std::get<NewCodes>(source).codes;
  codes.synchronize();
  context.keep(codes.array);
  return {.table = codes.array.buffers[1].data,
          .validity = codes.array.null_count.get() == 0 ? nullptr : codes.array.buffers[0].data,
          .size = codes.array.length,
          .unknown = std::get<NewCodes>(source).null_code,
          .kind = LookupKind::position};
}

Path path_to(const DeviceArray& data, const Steps& steps) {
  // A batch has no name, and an error then names its column.
  const Field& root = *data.field;
  const bool is_batch = root.layout.kind == Kind::structure && !steps.empty();
  return {.name = is_batch ? root.children[steps.front()].name : root.name};
}

DeviceArrayPtr encode_with_kernels(const DeviceArray& column, const Steps& steps, CodeSource source,
                                   const StreamRef& stream) {
  if (const Field& values = node_at(*column.field, steps); values.dictionary) {
    const auto type = std::make_shared<Field>(*values.dictionary);
    type->name = column.field->name;
    source = NewCodes{encode_with_kernels(
        {type, *node_at(column.array, steps).dictionary, column.location, column.ready}, {},
        std::move(source), stream)};
  }
  return encode_nodes(column, std::array{EncodedNode{steps, std::move(source)}}, stream);
}

}  // namespace

CodeSource code_source(const Encoder& encoder) {
  if (const auto* vocabulary = std::get_if<Vocabulary>(&encoder)) return Access::table(*vocabulary);
  const Hash& hash = std::get<Hash>(encoder);
  if (hash.buckets < 1 || hash.buckets > int64_t{1} << 31)
    throw InvalidArgument{str_cat("a hash must have from 1 to 2^31 buckets, not ", hash.buckets)};
  return hash;
}

Steps steps_to_values(const Field& column, const CodeSource& source) {
  Steps steps;
  const Field* node = &column;
  for (; is_plain_list(node->layout); node = &node->children.front()) steps.push_back(0);
  while (node->dictionary) node = node->dictionary.get();
  const auto refuse = [&](const std::string& why) {
    return InvalidArgument{
        str_cat(Path{.name = column.name}.describe(), " is ", type_name(column), ", but ", why)};
  };
  const auto kind = value_kind(*node);
  if (!kind) throw refuse("only strings, binaries and integers can be encoded");
  if (const auto* vocabulary = std::get_if<TablePtr>(&source)) {
    const Field& known = *(*vocabulary)->type();
    if (kind != ValueKind::null && known.layout.is_integer() != node->layout.is_integer())
      throw refuse("its categories are " + type_name(known));
  }
  return steps;
}

void make_int32(Field& node) {
  node.set_format("i");
  node.dictionary.reset();
}

Field type_of_codes(const Field& column, std::size_t depth) {
  // The column's metadata may name an extension type, or describe the old dictionary.
  Field out{column.format, column.name, {}, column.flags & ARROW_FLAG_NULLABLE, column.layout};
  if (depth > 0) {
    out.children.push_back(type_of_codes(column.children.front(), depth - 1));
    return out;
  }
  make_int32(out);
  // A dictionary's values may have nulls even where its codes allow none.
  if (column.dictionary) out.flags = ARROW_FLAG_NULLABLE;
  out.codes = Codes::chosen;
  return out;
}

DeviceArrayPtr encode_nodes(const DeviceArray& data, std::span<const EncodedNode> nodes,
                            const StreamRef& stream) {
  const DeviceArray from = trimmed(data, nodes, stream);
  const auto field = std::make_shared<Field>(*from.field);
  const auto out = std::make_shared<DeviceArray>(DeviceArray{field, from.array, from.location, {}});
  ExecContext context{from, stream, "nock: encode"};
  OutputBuffers outputs{context, stream};
  RowSources sources;
  std::vector<EncodeTask> tasks;
  bool must_wait = false;
  for (const auto& [steps, code_source] : nodes) {
    const Field& type = node_at(*from.field, steps);
    const Array& values = node_at(from.array, steps);
    const Path path = path_to(from, steps);
    context.keep(values);
    const RowSource& source = sources.add(from, type, values, path);
    const EncodeTask& task =
        tasks.emplace_back(EncodeTask{.lookup = lookup_for(code_source, from.location, context),
                                      .rows = values.length,
                                      .kind = value_kind(type).value_or(ValueKind::null),
                                      .form = row_form(type)});
    must_wait |= task.kind == ValueKind::bytes || task.lookup.kind == LookupKind::position ||
                 values.null_count.get() == NullCount::unknown;

    make_int32(node_at(*field, steps));
    Array& codes = node_at(out->array, steps);
    codes = {.length = values.length, .null_count = values.null_count, .packed = true};
    if (source.validity || task.lookup.validity || task.kind == ValueKind::null)
      outputs.request(codes.buffers[0], ceil_div(codes.length, 8), path);
    outputs.request(codes.buffers[1], saturating_product(codes.length, 4), path);
  }
  outputs.allocate();

  std::vector<TaskTile> tiles;
  const std::vector<RowSource>& finished = sources.finish(context);
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const Array& codes = node_at(out->array, nodes[i].steps);
    tasks[i].source = finished[i];
    tasks[i].validity = writable(codes.buffers[0]);
    tasks[i].codes = reinterpret_cast<std::int32_t*>(writable(codes.buffers[1]));
    add_tiles(tiles, i, ceil_div(codes.length, EncodeArgs::tile_rows));
  }
  const auto results = context.scratch().take<int64_t>(std::ssize(tiles));
  context.launch(
      EncodeArgs{context.stage(tasks), context.stage(tiles), std::ssize(tiles), results.data()});

  if (must_wait) context.await("values to be encoded");
  for (std::size_t i = 0, first = 0; must_wait && i < tasks.size(); ++i) {
    const auto own = results.subspan(first, ceil_div(tasks[i].rows, EncodeArgs::tile_rows));
    first += own.size();
    if (std::ranges::count(own, -1) > 0) {
      invalid(path_to(from, nodes[i].steps), tasks[i].lookup.kind == LookupKind::position
                                                 ? "it has a code outside its dictionary"
                                                 : "a row refers to something outside its buffers");
    }
    node_at(out->array, nodes[i].steps).null_count =
        tasks[i].rows - std::reduce(own.begin(), own.end());
  }
  out->ready = outputs.finish();
  return out;
}

ArrayResult encode(const DeviceArray& column, const CodeSource& source, const StreamRef& stream) {
  const Meter meter;
  static_cast<void>(column.location.require_backend());
  column.probe();
  const Steps steps = steps_to_values(*column.field, source);
  Receipt receipt =
      copy_receipt(Reason::converted, Path{.name = column.field->name}.describe() + " is encoded");
  DeviceArray codes;
  if (HostFallback::is_needed(column.location)) {
    codes = *HostFallback{column}.run(stream, receipt, "encoded", [&](const auto& on_host) {
      return *encode_with_kernels(*on_host, steps, source, {});
    });
  } else {
    codes = *encode_with_kernels(column, steps, source, stream);
  }
  codes.field = std::make_shared<const Field>(type_of_codes(*column.field, steps.size()));
  meter.read_into(receipt);
  record_receipt(receipt);
  return {std::make_shared<const DeviceArray>(std::move(codes)), std::move(receipt)};
}

}  // namespace nock::detail
