#include "exchange/cudf.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/strings.hpp"
#include "compute/encode.hpp"
#include "compute/field_path.hpp"
#include "compute/host_fallback.hpp"
#include "compute/row_sources.hpp"
#include "compute/take.hpp"
#include "exec/context.hpp"
#include "exec/prefix_sum.hpp"
#include "kernels/and_bits.hpp"
#include "kernels/row_lengths.hpp"
#include "kernels/take.hpp"
#include "telemetry/receipt.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

/// cuDF counts in 32 bits, and a column with offsets has one more of those than it has rows.
constexpr int64_t most_cudf_rows = INT32_MAX - 1;

[[noreturn]] void refuse_length(const Field& field, const char* what) {
  throw Unsupported{str_cat(Path{.name = field.name}.describe(), " has more than ", most_cudf_rows,
                            " ", what, ", which is cuDF's limit; pass fewer at a time")};
}

/// Returns no value if cuDF has the node's type. Otherwise it returns how PyArrow can change that
/// type, which is empty if it cannot.
std::optional<std::string_view> cudf_type_advice(const Field& field) noexcept {
  const Layout& layout = field.layout;
  const std::string_view format = field.format;
  if (const Field* values = field.dictionary.get()) {
    const bool is_flat = !values->dictionary && !values->format.starts_with('+');
    if (!is_flat) return "decode it with dictionary_decode()";
  }
  const bool has_bytes = layout.kind == Kind::binary || layout.kind == Kind::binary_view;
  if ((has_bytes && !layout.is_text) || format.starts_with("w:"))
    return "cast it to string if it holds text";
  if (format == "n") return "cast it to another type, such as int8";
  if (format == "e") return "cast it to float32";
  if (format == "tdm") return "cast it to date32";
  if (format.starts_with("tt")) return layout.width == 4 ? "cast it to int32" : "cast it to int64";
  if (format.starts_with("d:") && layout.width > 16) return "cast it to decimal128 or float64";
  if (layout.is_map) return "cast it to a list of structs";
  if (layout.kind == Kind::run_end) return "decode it with pyarrow.compute.run_end_decode()";
  if (layout.is_union() || format.starts_with("ti")) return "";
  return std::nullopt;
}

/// Collects what a receipt says, and keeps that short however many columns there are.
class CopyNotes {
 public:
  void add(const Path& path, std::string_view what) {
    if (++count_ <= most) text_ += str_cat(text_.empty() ? "" : "; ", path.describe(), " ", what);
  }
  [[nodiscard]] bool empty() const noexcept { return count_ == 0; }
  [[nodiscard]] std::string text() const {
    return count_ <= most ? text_ : str_cat(text_, "; and ", count_ - most, " more");
  }

 private:
  static constexpr int64_t most = 8;

  std::string text_;
  int64_t count_ = 0;
};

bool has_offsets(const Layout& layout) noexcept {
  return layout_spec(layout.kind).roles[1] == Role::offsets;
}

/// Returns whether cuDF can load the node's own buffers. It reads a bitmap up to a multiple of 64
/// bytes, which is harmless if the bitmap starts at one.
bool is_aligned_for_cudf(const Layout& layout, const Array& array) noexcept {
  const auto holds_bits = [&](const Buffer& bits) {
    const int64_t address = address_number(bits.data);
    return address % buffer_alignment == 0 ||
           (address % 4 == 0 && bits.size >= round_up(ceil_div(array.length, 8), buffer_alignment));
  };
  const Buffer& second = array.buffers[1];
  if (!holds_bits(array.buffers[0])) return false;
  if (layout.kind == Kind::boolean) return holds_bits(second);
  return !second.data || address_number(second.data) % layout.width == 0;
}

/// Finds the nodes whose format, offset or alignment is wrong.
class ShapeSearch {
 public:
  ShapeSearch(const DeviceArray& data, const StreamRef& stream,
              std::unordered_set<const Array*>& misshapen)
      : data_(data), stream_(stream), misshapen_(misshapen) {}

  Receipt run(const Field& target) {
    fetch_first_offsets(*data_.field, data_.array);
    if (context_) synchronize(context_->finish(), "offsets to arrive from the device");
    if (!visit(*data_.field, target, data_.array, {.name = data_.field->name}, false)) return {};
    return copy_receipt(same_formats(*data_.field, target) ? Reason::misaligned : Reason::layout,
                        notes_.text());
  }

 private:
  void fetch_first_offsets(const Field& field, const Array& array) {
    const Buffer& offsets = array.buffers[1];
    if (has_offsets(field.layout) && !array.packed && array.offset == 0 && offsets.data) {
      if (!context_) context_.emplace(data_, stream_, "nock: cudf");
      std::byte* first = context_->scratch().take<std::byte>(field.layout.width).data();
      context_->keep(offsets);
      context_->copy(first, offsets.data, field.layout.width);
      first_offsets_[&array] = first;
    }
    for (std::size_t i = 0; i < field.children.size(); ++i)
      fetch_first_offsets(field.children[i], array.children[i]);
    if (field.dictionary) fetch_first_offsets(*field.dictionary, *array.dictionary);
  }

  /// Says what is wrong with the node itself, or returns an empty string.
  [[nodiscard]] std::string fault_of(const Field& from, const Field& to, const Array& array) const {
    if (from.format != to.format) return str_cat("from ", type_name(from), " to ", type_name(to));
    if (array.offset != 0 || array.length > most_cudf_rows) return "is a slice";
    const auto first = first_offsets_.find(&array);
    if (first != first_offsets_.end() && load_integer(first->second, 0, from.layout.width) != 0)
      return "has offsets that do not start at 0";
    return array.packed || is_aligned_for_cudf(from.layout, array) ? "" : "has a misaligned buffer";
  }

  /// Returns whether the node, or any below it, is wrong. `is_noted` says that a parent is.
  bool visit(const Field& from, const Field& to, const Array& array, const Path& path,
             bool is_noted) {
    const std::string fault = fault_of(from, to, array);
    bool is_wrong = !fault.empty();
    if (is_wrong && !std::exchange(is_noted, true)) notes_.add(path, fault);
    for (std::size_t i = 0; i < from.children.size(); ++i) {
      is_wrong |=
          visit(from.children[i], to.children[i], array.children[i], path.child(from, i), is_noted);
    }
    if (from.dictionary) {
      is_wrong |=
          visit(*from.dictionary, *to.dictionary, *array.dictionary, path.dictionary(), is_noted);
    }
    if (is_wrong) misshapen_.insert(&array);
    return is_wrong;
  }

  const DeviceArray& data_;
  const StreamRef& stream_;
  std::unordered_set<const Array*>& misshapen_;
  std::optional<ExecContext> context_;
  std::unordered_map<const Array*, const std::byte*> first_offsets_;
  CopyNotes notes_;
};

/// Finds the faults in the nulls of data whose shape is right. Kernels look, and the host reads
/// their results after one wait.
class NullSearch {
 public:
  static NullFaults run(const DeviceArray& data, const StreamRef& stream) {
    NullFaults faults;
    NullSearch search{data};
    search.visit(*data.field, data.array, faults);
    if (search.lists_.empty() && search.fields_.empty()) return faults;
    constexpr const char* what = "the nulls of lists and structs to be examined";
    if (HostFallback::is_needed(data.location)) return run(HostFallback{data}.mirror(what), {});

    ExecContext context{data, stream, "nock: cudf"};
    context.keep(data.array);
    search.measure_lists(context);
    search.compare_fields(context);
    synchronize(context.finish(), what);
    for (const List& list : search.lists_)
      list.faults->has_filled_nulls = *list.valid_elements != list.span->end;
    for (const StructField& field : search.fields_)
      field.faults->lacks_parents_nulls = std::ranges::count(field.lacks_nulls, true) > 0;
    return faults;
  }

 private:
  struct List {
    NullFaults* faults;
    const Field* field;
    const Array* array;
    int64_t* valid_elements = nullptr;
    RowSpan* span = nullptr;
  };
  struct StructField {
    NullFaults* faults;
    const Array* parent;
    const Array* array;
    /// For each tile, whether the field is valid in a row where its parent is not.
    std::span<bool> lacks_nulls = {};
  };

  explicit NullSearch(const DeviceArray& data) : data_(data) {}

  void visit(const Field& field, const Array& array, NullFaults& faults) {
    const bool may_have_nulls = array.length > 0 && array.null_count.get() != 0;
    faults.has_null_values = field.dictionary && null_count(*array.dictionary, data_) > 0;
    if (may_have_nulls && field.layout.kind == Kind::list)
      lists_.push_back({&faults, &field, &array});
    faults.children.resize(field.children.size());
    for (std::size_t i = 0; i < field.children.size(); ++i) {
      if (may_have_nulls && field.layout.kind == Kind::structure)
        fields_.push_back({&faults.children[i], &array, &array.children[i]});
      visit(field.children[i], array.children[i], faults.children[i]);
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

void note_null_faults(const NullFaults& faults, const Field& field, const Path& path,
                      CopyNotes& notes) {
  if (faults.lacks_parents_nulls) notes.add(path, "gets the nulls of its struct");
  if (faults.has_filled_nulls) notes.add(path, "has null lists that are not empty");
  if (faults.has_null_values) notes.add(path, "has a null in its dictionary");
  for (std::size_t i = 0; i < field.children.size(); ++i)
    note_null_faults(faults.children[i], field.children[i], path.child(field, i), notes);
}

/// Takes the null values out of a column's dictionary, and makes the rows that named them null.
void drop_null_values(DeviceArray& column, const StreamRef& stream) {
  const ResolvedDevice& location = column.location;
  const auto values = std::make_shared<const DeviceArray>(
      DeviceArray{column.field->dictionary, *column.array.dictionary, location, column.ready});
  if (values->array.length > most_cudf_rows) refuse_length(*column.field, "dictionary values");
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

/// Mends `node` and everything below it. `parent` is its struct if that has nulls which it may
/// lack. Each step follows `node.ready` and replaces it, so that one event covers them all.
void mend_nulls(DeviceArray& node, const NullFaults& faults, const Array* parent,
                const StreamRef& stream) {
  const Field& field = *node.field;
  if (faults.has_null_values) drop_null_values(node, stream);
  if (parent) {
    node.array = slice(field, node.array, 0, parent->length);
    add_nulls(node, {parent->buffers[0]}, stream);
  }
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    const NullFaults& below = faults.children[i];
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
  if (faults.has_filled_nulls || (parent && has_offsets(field.layout)))
    node = *take_all(std::make_shared<const DeviceArray>(node), stream);
}

}  // namespace

void require_cudf_types(const Field& field, const Path& path) {
  if (const auto advice = cudf_type_advice(field)) {
    throw Unsupported{str_cat(path.describe(), " is ", type_name(field), ", which cuDF lacks; ",
                              advice->empty() ? "" : str_cat("in PyArrow, ", *advice, ", or else "),
                              "leave the column out with select()")};
  }
  for (std::size_t i = 0; i < field.children.size(); ++i)
    require_cudf_types(field.children[i], path.child(field, i));
  if (field.dictionary) require_cudf_types(*field.dictionary, path.dictionary());
}

void require_cudf_length(std::span<const DeviceArray* const> chunks) {
  int64_t rows = 0;
  for (const DeviceArray* chunk : chunks) {
    if (chunk->array.length > most_cudf_rows - rows) refuse_length(*chunk->field, "rows");
    rows += chunk->array.length;
  }
}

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

Receipt CudfRules::examine(const DeviceArray& data, const Field& target) {
  Receipt receipt = ShapeSearch{data, stream_, misshapen_}.run(target);
  if (!receipt.zero_copy) return receipt;
  CopyNotes notes;
  note_null_faults(faults_.emplace(NullSearch::run(data, stream_)), *data.field,
                   {.name = data.field->name}, notes);
  return notes.empty() ? Receipt{} : copy_receipt(Reason::layout, notes.text());
}

void CudfRules::fix_nulls(DeviceArray& copy, Receipt& receipt) const {
  // The stream of a download is on the source's device.
  const StreamRef stream = copy.location.is_cpu() ? StreamRef{} : stream_;
  const NullFaults faults = faults_ ? *faults_ : NullSearch::run(copy, stream);
  CopyNotes notes;
  note_null_faults(faults, *copy.field, {.name = copy.field->name}, notes);
  if (notes.empty()) return;
  if (!faults_) receipt.detail += "; " + notes.text();
  if (!HostFallback::is_needed(copy.location)) return mend_nulls(copy, faults, nullptr, stream);
  copy = *HostFallback{copy}.run(stream, receipt, "masked", [](const DeviceArrayPtr& downloaded) {
    DeviceArray on_host = *downloaded;
    mend_nulls(on_host, NullSearch::run(on_host, {}), nullptr, {});
    return on_host;
  });
}

}  // namespace nock::detail
