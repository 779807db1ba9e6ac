#include "compute/field_path.hpp"

#include "base/strings.hpp"
#include "compute/host_fallback.hpp"
#include "compute/output_buffers.hpp"
#include "kernels/and_bits.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "transfer/array_source.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

/// The search for one path, which goes back to a shorter name if a longer one leads nowhere.
struct PathSearch {
  bool descend(const Field& parent, std::size_t begin) {
    if (parent.layout.kind != Kind::structure) return false;
    const std::string_view rest = path.substr(begin);
    for (std::size_t size = rest.size(); size != std::string_view::npos;
         size = rest.substr(0, size).rfind('.')) {
      const std::size_t child = child_named(parent, rest.substr(0, size));
      if (child == NameIndex::none) continue;
      const std::string_view so_far = path.substr(0, begin + size);
      if (child == NameIndex::several) {
        ambiguity = str_cat("several columns are called ", quote(so_far),
                            steps.empty() ? "; choose by position" : "");
        return true;
      }
      steps.push_back(child);
      if (size == rest.size() || descend(parent.children[child], begin + size + 1)) return true;
      steps.pop_back();
      if (nearest.empty())
        nearest = str_cat("; ", quote(so_far), " is ", type_name(parent.children[child]));
    }
    return false;
  }

  std::string_view path;
  Steps steps = {};
  /// Describes the first field that a part of the path did name.
  std::string nearest = {};
  /// Holds the error if the search ended at a name that several fields have.
  std::string ambiguity = {};
};

/// Returns the same rows with a small offset, so that a slice's new bitmap covers little else.
Array rebased(const Field& field, Array array) {
  const Layout& layout = field.layout;
  const int64_t skipped = array.offset - (array.offset % (8 * buffer_alignment));
  if (skipped == 0) return array;
  array.offset -= skipped;
  for (std::size_t i = 0; i < max_fixed_buffers; ++i) {
    const Role role = layout_spec(layout.kind).roles.at(i);
    const int64_t bytes = layout.buffer_bytes(role, skipped) - layout.buffer_bytes(role, 0);
    Buffer& buffer = array.buffers.at(i);
    if (buffer.data) buffer = {buffer.data + bytes, buffer.size - bytes, buffer.owner};
  }
  if (layout.kind != Kind::structure && layout.kind != Kind::fixed_list) return array;
  const int64_t elements = skipped * (layout.kind == Kind::structure ? 1 : layout.width);
  for (std::size_t i = 0; i < array.children.size(); ++i) {
    Array& child = array.children[i];
    child = slice(field.children[i], child, elements, child.length - elements);
  }
  return array;
}

/// Returns the field's rows as they are stored, and lists the validity of each parent with nulls.
DeviceArray stored_field(const DeviceArray& data, std::span<const std::size_t> steps,
                         std::vector<ParentBits>& parents) {
  const Field* field = data.field.get();
  const Array* array = &data.array;
  const int64_t length = array->length;
  int64_t first = 0;
  for (const std::size_t step : steps) {
    first += array->offset;
    if (length > 0 && array->null_count.get() != 0) {
      // Where only some of a parent's rows are in view, its nulls may lie among the others.
      const Array rows{length, first, NullCount::unknown, false, array->buffers};
      if (null_count(length == array->length ? *array : rows, data) > 0)
        parents.push_back({array->buffers[0], first});
    }
    field = &field->children[step];
    array = &array->children[step];
  }
  return {type_at(data.field, steps), slice(*field, *array, length == 0 ? 0 : first, length),
          data.location, data.ready};
}

DeviceArrayPtr with_nulls(DeviceArray column, std::span<const ParentBits> parents,
                          const StreamRef& stream) {
  for (const ParentBits& parent : parents) add_nulls(column, parent, stream);
  return std::make_shared<const DeviceArray>(std::move(column));
}

/// Has the host do `with_nulls`. The parents travel as columns of booleans.
DeviceArrayPtr with_nulls_on_host(const DeviceArray& column, std::vector<ParentBits> parents,
                                  const StreamRef& stream, Receipt& receipt) {
  for (ParentBits& parent : parents) {
    const DeviceArray flags{plain_field("b"),
                            {.length = column.array.length,
                             .offset = parent.first,
                             .buffers = {Buffer{}, parent.bitmap}},
                            column.location,
                            column.ready};
    parent = {HostFallback{flags}.download(stream)->array.buffers[1]};
  }
  return HostFallback{column}.run(stream, receipt, "masked", [&](const auto& on_host) {
    return *with_nulls(*on_host, parents, {});
  });
}

}  // namespace

void add_nulls(DeviceArray& column, const ParentBits& parent, const StreamRef& stream) {
  const Array from = rebased(*column.field, column.array);
  ExecContext context{column, stream, "nock: field"};
  context.keep(from.buffers[0]);
  context.keep(parent.bitmap);

  column.array = from;
  column.array.packed = false;
  column.array.null_count = NullCount::unknown;
  OutputBuffers outputs{context, stream};
  outputs.request(column.array.buffers[0], ceil_div(from.offset + from.length, 8),
                  Path{.name = column.field->name});
  outputs.allocate();
  context.launch(AndBitsArgs{.own = from.null_count.get() == 0 ? nullptr : from.buffers[0].data,
                             .begin = from.offset,
                             .other = parent.bitmap.data,
                             .other_begin = parent.first,
                             .rows = from.length,
                             .out = writable(column.array.buffers[0])});
  column.ready = outputs.finish();
}

Steps steps_to_field(const Field& root, std::string_view path) {
  PathSearch search{path};
  if (!search.descend(root, 0))
    throw InvalidArgument{str_cat("there is no column called ", quote(path), search.nearest)};
  if (!search.ambiguity.empty()) throw InvalidArgument{search.ambiguity};
  return std::move(search.steps);
}

bool has_field(const Field& root, std::string_view path) {
  return PathSearch{path}.descend(root, 0);
}

FieldPtr type_at(const FieldPtr& root, std::span<const std::size_t> steps) {
  const Field* node = &root->children[steps.front()];
  // A batch is never nullable, so its columns keep their own types.
  const int64_t nullable = root->flags & ARROW_FLAG_NULLABLE;
  if (steps.size() == 1 && (nullable & ~node->flags) == 0) return {root, node};
  const auto type = std::make_shared<Field>(node_at(*root, steps));
  type->flags |= nullable;
  type->name = node->name;
  for (const std::size_t step : steps.subspan(1)) {
    type->flags |= node->flags & ARROW_FLAG_NULLABLE;
    node = &node->children[step];
    type->name += "." + node->name;
  }
  return type;
}

ArrayResult field_at(const DeviceArray& data, std::span<const std::size_t> steps,
                     const StreamRef& stream) {
  data.require_data();
  const Meter meter;
  std::vector<ParentBits> parents;
  DeviceArray column = stored_field(data, steps, parents);
  ArrayResult out;
  if (parents.empty() || column.field->layout.kind == Kind::null) {
    out.data = std::make_shared<const DeviceArray>(std::move(column));
    meter.read_into(out.receipt);
    return out;
  }
  const std::string subject = Path{.name = column.field->name}.describe();
  if (!column.field->layout.has_validity()) {
    throw Unsupported{str_cat(subject, " lies in a struct that has nulls, but it is ",
                              type_name(*column.field), ", which has no validity of its own")};
  }
  static_cast<void>(data.location.require_backend());
  out.receipt = copy_receipt(Reason::converted, subject + " gets the nulls of its parents");
  if (HostFallback::is_needed(data.location)) {
    out.data = with_nulls_on_host(column, std::move(parents), stream, out.receipt);
  } else {
    out.data = with_nulls(std::move(column), parents, stream);
  }
  meter.read_into(out.receipt);
  record_receipt(out.receipt);
  return out;
}

}  // namespace nock::detail
