#include "tensor/to_tensor.hpp"

#include "base/strings.hpp"
#include "compute/host_fallback.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "tensor/aligned.hpp"
#include "tensor/fixed_lists.hpp"
#include "tensor/matrix.hpp"
#include "tensor/row_shape.hpp"
#include "transfer/array_source.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

/// Returns the null count of the outermost level that has nulls. Returns no value if a count is
/// unknown and `may_wait` is false.
std::optional<int64_t> nulls_in(const NumericView& numbers, const DeviceArray& column,
                                bool may_wait) {
  std::vector<NumericView::Level> levels{numbers.lists().begin(), numbers.lists().end()};
  levels.push_back(numbers.leaf());
  for (const NumericView::Level& level : levels) {
    if (!level.may_have_nulls()) continue;
    if (!level.array->buffers[0].data) return level.length;
    const Array part{
        level.length, level.first, NullCount::unknown, false, {level.array->buffers[0]}};
    const Array& counted = level.is_whole() ? *level.array : part;
    if (!may_wait && counted.null_count.get() == NullCount::unknown) return std::nullopt;
    if (const int64_t nulls = null_count(counted, column); nulls > 0) return nulls;
  }
  return 0;
}

/// Returns a receipt that is not `zero_copy` if the numbers need a cast or an aligned copy to
/// become `to`. Nulls are not considered.
Receipt why_cast(const NumericView& numbers, const DTypeInfo& to) {
  if (numbers.encoding() == Encoding::bit)
    return copy_receipt(Reason::converted, "its booleans are packed in bits");
  if (numbers.encoding() != to.encoding || numbers.width() != to.width) {
    return copy_receipt(Reason::converted,
                        str_cat(type_name(numbers.leaf_field()), " is cast to ", to.name));
  }
  return numbers.is_aligned()
             ? Receipt{}
             : copy_receipt(Reason::misaligned, "its values are not aligned to their width");
}

DeviceTensor in_place(const NumericView& numbers, const DeviceArray& column) {
  Buffer values = numbers.leaf().array->buffers[1];
  const int64_t skipped = numbers.leaf().length == 0 ? 0 : numbers.leaf().first * numbers.width();
  values.data += skipped;
  values.size -= skipped;
  return shaped_like(*column.field, numbers.rows(), std::move(values), numbers.own_type().dtype,
                     column.location, column.ready);
}

TensorResult with_recorded_receipt(TensorResult made, const Meter& meter) {
  meter.read_into(made.receipt);
  record_receipt(made.receipt);
  return made;
}

TensorResult cast_on_host(const DeviceArray& column, const CastOptions& options,
                          const StreamRef& stream) {
  return make_on_host(column, stream, options.copy, [&](const DeviceArray& on_host) {
    return std::vector{to_tensor(on_host, options, {})};
  })[0];
}

}  // namespace

DeviceTensor view_as_tensor(const DeviceArray& column) {
  if (has_variable_lists(*column.field)) {
    require_numbers(*column.field);
    // Consumers probe for an address, and must not change their protocol with each batch's lengths.
    refuse_tensor(column.field->name, "the lengths of its lists are unchecked; use to_tensor()");
  }
  const NumericView numbers{*column.field, column.array};
  static_cast<void>(column.location.require_backend());
  if (const int64_t nulls = nulls_in(numbers, column, true).value_or(0); nulls > 0)
    numbers.refuse_nulls(nulls);
  const Receipt obstacle = why_cast(numbers, numbers.own_type());
  if (!obstacle.zero_copy) numbers.refuse(obstacle.detail + "; use to_tensor()");
  return in_place(numbers, column);
}

TensorResult to_tensor(const DeviceArray& column, const CastOptions& options,
                       const StreamRef& stream) {
  if (has_variable_lists(*column.field)) {
    require_numbers(*column.field);
    if (HostFallback::is_needed(column.location)) return cast_on_host(column, options, stream);
    const auto [fixed, receipt] = with_fixed_lists(column, stream, options.copy);
    TensorResult made = to_tensor(*fixed, options, stream);
    merge_receipt(made.receipt, receipt);
    return made;
  }
  const Meter meter;
  MatrixColumn source{{*column.field, column.array}, fill_of(options.fill), options.nan_is_null};
  static_cast<void>(column.location.require_backend());
  column.probe();
  const DTypeInfo& to = options.dtype ? dtype_info(*options.dtype) : source.numbers.own_type();
  if (options.fill) fill_bits(source, to);
  Receipt receipt = why_cast(source.numbers, to);
  if (receipt.zero_copy && options.copy == Copy::always)
    receipt = copy_receipt(Reason::copy_requested, "a copy was asked for");
  if (receipt.zero_copy && source.has_null_nans())
    receipt = copy_receipt(Reason::converted, "its NaNs count as nulls");
  if (receipt.zero_copy) {
    const auto nulls =
        nulls_in(source.numbers, column, !options.fill || options.copy == Copy::never);
    if (nulls == 0) {
      if (!is_host(column.location.space) && stream.named())
        BoundStream::after(column.ready, *column.location.backend, stream);
      return with_recorded_receipt({in_place(source.numbers, column)}, meter);
    }
    if (!options.fill) source.numbers.refuse_nulls(nulls.value_or(0));
    receipt = copy_receipt(Reason::converted, "its nulls are filled");
  }
  receipt.detail = str_cat(source.numbers.describe(), ": ", receipt.detail);
  refuse_if_forbidden(receipt, options.copy);

  if (HostFallback::is_needed(column.location)) return cast_on_host(column, options, stream);
  const DeviceArray aligned = aligned_for_kernels(column, stream);
  source.numbers = {*aligned.field, aligned.array};
  ExecContext context{aligned, stream, "nock: tensor"};
  Buffer values = make_matrix(context, {&source, 1}, column.array.length, to);
  return with_recorded_receipt({shaped_like(*column.field, column.array.length, std::move(values),
                                            to.dtype, column.location, context.finish()),
                                receipt},
                               meter);
}

TensorResult mask_of(const DeviceArray& column, const StreamRef& stream) {
  const Layout& layout = column.field->layout;
  if (!layout.has_validity() && layout.kind != Kind::null) {
    throw Unsupported{str_cat(Path{.name = column.field->name}.describe(),
                              " has no mask of its own: it is ", type_name(*column.field),
                              ", whose nulls are its children's")};
  }
  // Without a bitmap all rows are alike, so the fill of a column of nulls can stand for them.
  const Buffer& bitmap = column.array.buffers[0];
  const Array bits{column.array.length,
                   column.array.offset,
                   bitmap.data ? 0 : column.array.length,
                   false,
                   {Buffer{}, bitmap}};
  const auto field = plain_field(bitmap.data ? "b" : "n");
  field->name = column.field->name;
  return to_tensor({field, bits, column.location, column.ready},
                   {DType::boolean, int64_t{layout.kind == Kind::null ? 0 : 1}}, stream);
}

TensorResult codes_of(const DeviceArray& column, const CastOptions& options,
                      const StreamRef& stream) {
  const Field& field = *column.field;
  const std::string who = Path{.name = field.name}.describe();
  const Field& leaf = below_lists(field);
  if (is_list(field) && leaf.codes == Codes::chosen && !leaf.dictionary)
    throw Unsupported{who + " has lists of codes; use ragged() or padded()"};
  if (!field.dictionary && field.codes != Codes::chosen) {
    throw Unsupported{str_cat(who, " has no codes: it is ", type_name(field),
                              ", which is not dictionary-encoded",
                              is_encodable(field) ? "; encode it, or name it in categories" : "")};
  }
  if (field.codes == Codes::local) {
    throw InvalidArgument{str_cat("the codes of ", who,
                                  " would differ between shards, or from those before a checkpoint;"
                                  " name it in categories")};
  }
  const auto codes = plain_field(field.format);
  codes->name = field.name;
  Array array = column.array;
  array.dictionary.reset();
  return to_tensor({codes, std::move(array), column.location, column.ready}, options, stream);
}

}  // namespace nock::detail
