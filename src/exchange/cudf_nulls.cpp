#include "exchange/cudf_nulls.hpp"

#include <algorithm>

#include "compute/encode.hpp"
#include "compute/field_path.hpp"
#include "compute/host_fallback.hpp"
#include "compute/row_sources.hpp"
#include "compute/take.hpp"
#include "exchange/cudf_types.hpp"
#include "exec/context.hpp"
#include "exec/prefix_sum.hpp"
#include "kernels/and_bits.hpp"
#include "kernels/row_lengths.hpp"
#include "kernels/take.hpp"

namespace nock::detail {
namespace {

/// Finds the flaws in the nulls of data whose shape is right. Kernels look, and the host reads
/// their results after one wait.
class NullSearch {
 public:
  static NullFlaws run(const DeviceArray& data, const StreamRef& stream) {
    NullFlaws flaws;
    NullSearch search{data};
    search.visit(*data.field, data.array, flaws);
    if (search.lists_.empty() && search.fields_.empty()) return flaws;
    constexpr const char* what = "the nulls of strings, lists and structs to be examined";
    if (HostFallback::is_needed(data.location)) return run(HostFallback{data}.mirror(what), {});

    ExecContext context{data, stream, "nock: cudf"};
    context.keep(data.array);
    search.measure_lists(context);
    search.compare_fields(context);
    synchronize(context.finish(), what);
    for (const List& list : search.lists_)
      list.flaws->has_filled_nulls = *list.valid_elements != list.span->end;
    for (const StructField& field : search.fields_)
      field.flaws->lacks_parents_nulls = std::ranges::count(field.lacks_nulls, true) > 0;
    return flaws;
  }

 private:
  /// A column of lists or of strings.
  struct List {
    NullFlaws* flaws;
    const Field* field;
    const Array* array;
    int64_t* valid_elements = nullptr;
    RowSpan* span = nullptr;
  };
  struct StructField {
    NullFlaws* flaws;
    const Array* parent;
    const Array* array;
    /// For each tile, whether the field is valid in a row where its parent is not.
    std::span<bool> lacks_nulls = {};
  };

  explicit NullSearch(const DeviceArray& data) : data_(data) {}

  void visit(const Field& field, const Array& array, NullFlaws& flaws) {
    const bool may_have_nulls = array.length > 0 && array.null_count.get() != 0;
    flaws.has_null_values = field.dictionary && null_count(*array.dictionary, data_) > 0;
    if (may_have_nulls && field.layout.has_offsets()) lists_.push_back({&flaws, &field, &array});
    flaws.children.resize(field.children.size());
    for (std::size_t i = 0; i < field.children.size(); ++i) {
      if (may_have_nulls && field.layout.kind == Kind::structure)
        fields_.push_back({&flaws.children[i], &array, &array.children[i]});
      visit(field.children[i], array.children[i], flaws.children[i]);
    }
  }

  void measure_lists(ExecContext& context) {
    RowSources sources;
    for (List& list : lists_) {
      const int64_t groups = ceil_div(list.array->length, RowLengthsArgs::group_rows);
      list.valid_elements = context.scratch().take<int64_t>(1).data();
      list.span = context.scratch().copy_of(std::vector<RowSpan>(1)).data();
      const RowLengthsArgs args{.source = sources.add(data_, *list.field, *list.array, {}),
                                .rows = list.array->length,
                                .groups = reinterpret_cast<int64_t*>(context.temporary(8 * groups)),
                                .span = list.span};
      context.launch(args);
      exclusive_sum(context, args.groups, groups, list.valid_elements);
    }
  }

  void compare_fields(ExecContext& context) {
    for (StructField& field : fields_) {
      const Array& array = *field.array;
      AndBitsArgs args{.own = array.null_count.get() == 0 ? nullptr : array.buffers[0].data,
                       .other = field.parent->buffers[0].data,
                       .rows = field.parent->length};
      field.lacks_nulls = context.scratch().take<bool>(args.grid().blocks);
      args.has_cleared = field.lacks_nulls.data();
      context.launch(args);
    }
  }

  const DeviceArray& data_;
  std::vector<List> lists_;
  std::vector<StructField> fields_;
};

/// Takes the null values out of a column's dictionary, and makes the rows that named them null.
void drop_null_values(DeviceArray& column, const StreamRef& stream) {
  const ResolvedDevice& location = column.location;
  const auto values = std::make_shared<const DeviceArray>(
      DeviceArray{column.field->dictionary, *column.array.dictionary, location, column.ready});
  if (values->array.length > most_cudf_rows) refuse_cudf_length(*column.field, "dictionary values");
  const Buffer& bitmap = values->array.buffers[0];
  const std::array chunks{values.get()};
  ArraySource source{chunks, location, false};
  const std::byte* is_valid = source.read(bitmap, 0, ceil_div(values->array.length, 8));
  std::vector<std::int32_t> new_codes;
  std::vector<std::int32_t> kept;
  for (std::int32_t code = 0; code < values->array.length; ++code) {
    new_codes.push_back(static_cast<std::int32_t>(kept.size()));
    if (load_bit(is_valid, code)) kept.push_back(code);
  }
  const auto table = std::make_shared<DeviceArray>(*copy_to(location, host_column("i", new_codes)));
  table->array.buffers[0] = bitmap;
  table->array.null_count = values->array.length - std::ssize(kept);
  const DeviceArrayPtr dictionary = take_with_kernels(
      values, std::make_shared<const DeviceArray>(host_column("i", kept)), stream);

  DeviceArray coded = *encode_nodes(column, std::array{EncodedNode{{}, NewCodes{table}}}, stream);
  coded.array.dictionary = std::make_shared<const Array>(dictionary->array);
  coded.ready = after_all({coded.ready, dictionary->ready});
  // The new codes are int32, so any other type takes one more copy.
  const auto int32_codes = std::make_shared<Field>(*column.field);
  int32_codes->set_format("i");
  coded.field = int32_codes;
  CopyRequest request{stream, {column.field}};
  request.plan.may_alias = [](const Field& from, const Field& to, const Array&, int64_t) {
    return same_formats(from, to);
  };
  column = *copy_to(location, coded, request);
}

}  // namespace

bool allow_cudf_nulls(Field& field) {
  bool changed = false;
  const auto pass_on = [&](const Field& from, Field& to) {
    changed |= (from.flags & ~to.flags & ARROW_FLAG_NULLABLE) != 0;
    to.flags |= from.flags & ARROW_FLAG_NULLABLE;
  };
  if (field.dictionary) pass_on(*field.dictionary, field);
  for (Field& child : field.children) {
    if (field.layout.kind == Kind::structure) pass_on(field, child);
    changed |= allow_cudf_nulls(child);
  }
  return changed;
}

NullFlaws find_null_flaws(const DeviceArray& data, const StreamRef& stream) {
  return NullSearch::run(data, stream);
}

void note_null_flaws(const NullFlaws& flaws, const Field& field, const Path& path,
                     CopyNotes& notes) {
  if (flaws.lacks_parents_nulls) notes.add(path, "gets the nulls of its struct");
  if (flaws.has_filled_nulls) notes.add(path, "has nulls that are not empty");
  if (flaws.has_null_values) notes.add(path, "has a null in its dictionary");
  for (std::size_t i = 0; i < field.children.size(); ++i)
    note_null_flaws(flaws.children[i], field.children[i], path.child(field, i), notes);
}

void mend_nulls(DeviceArray& node, const NullFlaws& flaws, const Array* parent,
                const StreamRef& stream) {
  const Field& field = *node.field;
  if (flaws.has_null_values) drop_null_values(node, stream);
  if (parent) {
    node.array = slice(field, node.array, 0, parent->length);
    add_nulls(node, {parent->buffers[0]}, stream);
  }
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    const NullFlaws& below = flaws.children[i];
    const bool passes_nulls =
        field.layout.kind == Kind::structure && (parent || below.lacks_parents_nulls);
    DeviceArray child{{node.field, &field.children[i]},
                      std::move(node.array.children[i]),
                      node.location,
                      node.ready};
    mend_nulls(child, below, passes_nulls ? &node.array : nullptr, stream);
    node.array.children[i] = std::move(child.array);
    node.ready = std::move(child.ready);
  }
  // Taking every row leaves out the elements of the null ones.
  if (flaws.has_filled_nulls || (parent && field.layout.has_offsets()))
    node = *take_all(std::make_shared<const DeviceArray>(node), stream);
}

}  // namespace nock::detail
