#include "tensor/ragged.hpp"

#include "compute/host_fallback.hpp"
#include "compute/row_sources.hpp"
#include "exec/prefix_sum.hpp"
#include "kernels/row_lengths.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "tensor/fixed_lists.hpp"
#include "tensor/matrix.hpp"
#include "tensor/row_shape.hpp"
#include "tensor/to_tensor.hpp"
#include "types/invalid.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

RowForm form_of(const Field& field, const Path& path) {
  switch (field.dictionary ? Kind::null : field.layout.kind) {
    case Kind::binary:
    case Kind::list: return RowForm::offsets;
    case Kind::list_view: return RowForm::list_views;
    case Kind::binary_view: return RowForm::views;
    case Kind::fixed_list: return RowForm::fixed;
    default:
      if (field.format.starts_with("w:")) return RowForm::fixed;
      throw Unsupported{str_cat(path.describe(), " cannot be ragged: it is ", type_name(field),
                                ", which has neither lists nor strings")};
  }
}

/// Returns the bytes that the rows of strings are made of, under the column's name. Views have
/// theirs in several buffers, which this does not cover.
DeviceArray all_bytes(const DeviceArray& column, const CastOptions& options) {
  const Path path{.name = column.field->name};
  const RowForm form = form_of(*column.field, path);
  if (options.dtype.value_or(DType::uint8) != DType::uint8) {
    throw InvalidArgument{
        str_cat("the ragged values of ", path.describe(), " are bytes, so their type is uint8")};
  }
  const auto field = plain_field("C");
  field->name = column.field->name;
  const Buffer& bytes = column.array.buffers[form == RowForm::offsets ? 2 : 1];
  return {
      field, {.length = bytes.size, .buffers = {Buffer{}, bytes}}, column.location, column.ready};
}

std::array<TensorResult, 2> ragged_on_host(const DeviceArray& column, const CastOptions& options,
                                           const StreamRef& stream) {
  const auto made = make_on_host(column, stream, options.copy, [&](DeviceArray on_host) {
    // A copy is packed, but its offsets are no sounder than those that it was made from.
    on_host.array.packed = false;
    const auto [values, offsets] = ragged_of(on_host, options, {});
    return std::vector{values, offsets};
  });
  return {made[0], made[1]};
}

class RaggedRows {
 public:
  /// `elements` are those that the rows are made of.
  RaggedRows(const DeviceArray& column, DeviceArray elements, const CastOptions& options,
             const StreamRef& stream)
      : column_(column),
        array_(column.array),
        options_(options),
        stream_(stream),
        path_{.name = column.field->name},
        form_(form_of(*column.field, path_)),
        is_list_(!column.field->children.empty()),
        elements_(std::move(elements)) {}

  std::array<TensorResult, 2> make() {
    // What nock packed starts at zero and uses all of its elements, so nothing need be read.
    if (form_ == RowForm::offsets && array_.packed && array_.length > 0 &&
        array_.null_count.get() == 0) {
      const Array offsets{.length = array_.length + 1, .buffers = {Buffer{}, array_.buffers[1]}};
      const auto type = plain_field(column_.field->layout.width == 4 ? "i" : "l");
      return {to_tensor(elements_, options_, stream_),
              to_tensor({type, offsets, column_.location, column_.ready}, {DType::int64}, stream_)};
    }
    if (HostFallback::is_needed(column_.location))
      return ragged_on_host(column_, options_, stream_);
    const Meter meter;
    RowSources sources;
    sources.add(column_, *column_.field, array_, path_);
    ExecContext context{elements_, stream_, "nock: tensor"};
    context.keep(array_);
    RowLengthsArgs args{form_, sources.finish(context).front(), array_.length};
    const auto [total, span] = sum_rows(context, args);
    const bool is_contiguous =
        total == 0 ||
        ((form_ == RowForm::offsets || form_ == RowForm::fixed) && total == span.end - span.begin);
    Receipt receipt = copy_receipt(Reason::converted, path_.describe() + " is made ragged");
    if (!is_contiguous) refuse_if_forbidden(receipt, options_.copy);

    const Buffer offsets = context.allocate(saturating_product(args.rows + 1, 8), "ragged offsets");
    const Buffer starts = context.allocate(is_contiguous ? 0 : 8 * args.rows, "ragged starts");
    args.offsets = reinterpret_cast<int64_t*>(writable(offsets));
    args.starts = reinterpret_cast<int64_t*>(writable(starts));
    if (args.rows == 0) context.run({.kind = CopyKind::fill, .size = 8}, writable(offsets));
    context.launch(args);
    std::optional<TensorResult> values;
    if (!is_contiguous) values = {gather(context, {offsets.data, starts.data, args.rows}, total)};
    const EventPtr ready = values ? values->tensor.flat->ready : context.finish();
    meter.read_into(receipt);
    record_receipt(receipt);
    if (values) {
      values->receipt = receipt;
    } else {
      DeviceArray part = elements_;
      part.array = slice(*part.field, part.array, total == 0 ? 0 : span.begin, total);
      values = to_tensor(part, options_, stream_);
    }
    return {*values, TensorResult{dense_tensor(offsets, DType::int64, {args.rows + 1},
                                               column_.location, ready),
                                  receipt}};
  }

 private:
  struct Extent {
    /// The number of elements in all valid rows.
    int64_t total;
    RowSpan span;
  };

  /// Runs the first pass and the prefix sum, which leave each group its offset.
  Extent sum_rows(ExecContext& context, RowLengthsArgs& args) const {
    if (args.rows == 0) return {};
    const int64_t groups = ceil_div(args.rows, RowLengthsArgs::group_rows);
    Extent& extent = context.scratch().take<Extent>(1)[0];
    args.groups = reinterpret_cast<int64_t*>(context.temporary(8 * groups));
    args.span = &extent.span;
    context.launch(args);
    exclusive_sum(context, args.groups, groups, &extent.total);
    context.await("the lengths of ragged rows");
    if (extent.total < too_large) return extent;
    const auto offsets = context.read_back(args.groups, groups, "the lengths of ragged rows");
    const int64_t bad_group = std::ranges::lower_bound(offsets, too_large) - offsets.begin() - 1;
    invalid(path_, "a row from ", bad_group * RowLengthsArgs::group_rows,
            " on refers to something outside its buffers");
  }

  /// Copies the elements of `rows` end to end into a tensor, and finishes the context's work.
  DeviceTensor gather(ExecContext& context, Selection rows, int64_t total) const {
    if (!is_list_) {
      const Buffer bytes = context.allocate(total, "ragged values");
      context.run({.kind = CopyKind::gather,
                   .source = rows.starts,
                   .table = rows.offsets + 8,
                   .limit = rows.lists,
                   .size = total},
                  writable(bytes));
      return dense_tensor(bytes, DType::uint8, {total}, column_.location, context.finish());
    }
    const MatrixColumn source{
        {*elements_.field, elements_.array}, fill_of(options_.fill), options_.nan_is_null};
    const DTypeInfo& to = options_.dtype ? dtype_info(*options_.dtype) : source.numbers.own_type();
    rows.span = source.numbers.per_row();
    const Buffer values = make_selection(context, source, rows, total, to);
    return shaped_like(*elements_.field, total, values, to.dtype, column_.location,
                       context.finish());
  }

  const DeviceArray& column_;
  const Array& array_;
  const CastOptions& options_;
  const StreamRef& stream_;
  Path path_;
  RowForm form_;
  bool is_list_;
  DeviceArray elements_;
};

}  // namespace

std::array<TensorResult, 2> ragged_of(const DeviceArray& column, const CastOptions& options,
                                      const StreamRef& stream) {
  if (!is_list(*column.field))
    return RaggedRows{column, all_bytes(column, options), options, stream}.make();
  require_numbers(*column.field);
  if (has_variable_lists(column.field->children.front()) &&
      HostFallback::is_needed(column.location))
    return ragged_on_host(column, options, stream);
  const ArrayResult lists = without_stray_lists(column, stream, options.copy);
  record_receipt(lists.receipt);
  const auto [elements, receipt] = list_elements(*lists.data, stream, options.copy);
  auto made = RaggedRows{*lists.data, *elements, options, stream}.make();
  merge_receipt(made[0].receipt, lists.receipt);
  merge_receipt(made[0].receipt, receipt);
  return made;
}

}  // namespace nock::detail
