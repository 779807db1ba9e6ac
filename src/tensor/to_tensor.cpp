#include "tensor/to_tensor.hpp"

#include <unordered_map>

#include "base/strings.hpp"
#include "compute/host_fallback.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "tensor/matrix.hpp"
#include "tensor/row_shape.hpp"
#include "transfer/array_source.hpp"
#include "transfer/transfer.hpp"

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
    return copy_receipt(
        Reason::converted,
        str_cat("its format ", quote(numbers.leaf_field().format), " is cast to ", to.name));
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

bool is_aligned(const Field& field, const Array& array) noexcept {
  if (field.layout.kind == Kind::fixed) {
    return reinterpret_cast<std::uintptr_t>(array.buffers[1].data) %
               std::clamp(field.layout.width, 1, 8) ==
           0;
  }
  return std::ranges::equal(field.children, array.children, is_aligned);
}

/// Returns the positions of the chosen columns.
std::vector<std::size_t> choose_columns(const Field& batch, const MatrixOptions& options) {
  constexpr std::size_t several = SIZE_MAX;
  std::unordered_map<std::string_view, std::size_t> positions;
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < batch.children.size(); ++i) {
    if (!options.columns) chosen.push_back(i);
    if (!options.columns && options.fills.empty()) continue;
    const auto [entry, is_new] = positions.try_emplace(batch.children[i].name, i);
    if (!is_new) entry->second = several;
  }
  const auto position_of = [&](const std::string& name) {
    const auto found = positions.find(name);
    return found == positions.end() || found->second == several ? column_named(batch, name)
                                                                : found->second;
  };
  for (const auto& [name, fill] : options.fills) position_of(name);
  if (options.columns)
    std::ranges::transform(*options.columns, std::back_inserter(chosen), position_of);
  return chosen;
}

/// Returns the batch with only the chosen columns' data. The others keep their names and positions,
/// but become nulls, which take no memory.
DeviceArray with_only(const DeviceArray& batch, std::span<const std::size_t> chosen) {
  auto field = plain_field("+s");
  Array array{.length = batch.array.length};
  for (const Field& column : batch.field->children) {
    field->children.emplace_back(*plain_field("n")).name = column.name;
    array.children.push_back({.length = array.length, .null_count = array.length});
  }
  for (const std::size_t index : chosen) {
    field->children[index] = batch.field->children[index];
    array.children[index] = batch.array.children[index];
  }
  return {std::move(field), std::move(array), batch.location, batch.ready};
}

TensorResult with_recorded_receipt(TensorResult made, const Meter& meter) {
  meter.read_into(made.receipt);
  record_receipt(made.receipt);
  return made;
}

}  // namespace

DeviceArray aligned_for_kernels(const DeviceArray& data, const StreamRef& stream) {
  if (is_aligned(*data.field, data.array)) return data;
  CopyRequest request{is_host(data.location.space) ? StreamRef{} : stream};
  request.plan.may_alias = [](const Field& from, const Field& /*to*/, const Array& array,
                              int64_t /*first*/) { return is_aligned(from, array); };
  return *copy_to(data.location, data, request);
}

DeviceTensor view_as_tensor(const DeviceArray& column) {
  const NumericView numbers{*column.field, column.array, column.field->name};
  static_cast<void>(column.location.require_backend());
  if (const int64_t nulls = nulls_in(numbers, column, true).value_or(0); nulls > 0)
    refuse_nulls(numbers, nulls);
  const Receipt obstacle = why_cast(numbers, numbers.own_type());
  if (!obstacle.zero_copy) numbers.refuse(obstacle.detail + "; use to_tensor()");
  return in_place(numbers, column);
}

TensorResult to_tensor(const DeviceArray& column, const CastOptions& options,
                       const StreamRef& stream) {
  const Meter meter;
  MatrixColumn source{*column.field, column.array, false, fill_of(options.fill)};
  static_cast<void>(column.location.require_backend());
  column.probe();
  const DTypeInfo& to = options.dtype ? dtype_info(*options.dtype) : source.numbers.own_type();
  if (options.fill) fill_bits(source, to);
  Receipt receipt = why_cast(source.numbers, to);
  if (receipt.zero_copy && options.copy == Copy::always)
    receipt = copy_receipt(Reason::copy_requested, "a copy was asked for");
  if (receipt.zero_copy) {
    const auto nulls =
        nulls_in(source.numbers, column, !options.fill || options.copy == Copy::never);
    if (nulls == 0) {
      if (!is_host(column.location.space) && stream.named())
        BoundStream::after(column.ready, *column.location.backend, stream);
      return with_recorded_receipt({in_place(source.numbers, column)}, meter);
    }
    if (!options.fill) refuse_nulls(source.numbers, nulls.value_or(0));
    receipt = copy_receipt(Reason::converted, "its nulls are filled");
  }
  receipt.detail = str_cat(source.numbers.describe(), ": ", receipt.detail);
  refuse_if_forbidden(receipt, options.copy);

  if (HostFallback::is_needed(column.location)) {
    return make_on_host(column, stream, options.copy, [&](const DeviceArray& on_host) {
      return std::vector{to_tensor(on_host, options, {})};
    })[0];
  }
  const DeviceArray aligned = aligned_for_kernels(column, stream);
  source.numbers = {*aligned.field, aligned.array, column.field->name};
  ExecContext context{aligned, stream, "nock: tensor"};
  Buffer values = make_matrix(context, {&source, 1}, column.array.length, to);
  return with_recorded_receipt({shaped_like(*column.field, column.array.length, std::move(values),
                                            to.dtype, column.location, context.finish()),
                                receipt},
                               meter);
}

TensorResult to_matrix(const DeviceArray& batch, const MatrixOptions& options,
                       const StreamRef& stream) {
  const Meter meter;
  batch.require_data();
  const DTypeInfo& to = dtype_info(options.dtype);
  std::vector<MatrixColumn> columns;
  const std::vector<std::size_t> chosen = choose_columns(*batch.field, options);
  if (HostFallback::is_needed(batch.location)) {
    return make_on_host(with_only(batch, chosen), stream, Copy::when_needed,
                        [&](const DeviceArray& on_host) {
                          return std::vector{to_matrix(on_host, options, {})};
                        })[0];
  }
  columns.reserve(chosen.size());
  int64_t width = 0;
  for (const std::size_t index : chosen) {
    const Field& field = batch.field->children[index];
    const auto own_fill = options.fills.find(field.name);
    const NumericView& numbers =
        columns
            .emplace_back(
                field, batch.array.children[index], field.codes == Codes::chosen && !to.is_float(),
                own_fill == options.fills.end() ? fill_of(options.fill) : &own_fill->second)
            .numbers;
    if (!numbers.is_aligned())
      return to_matrix(aligned_for_kernels(batch, stream), options, stream);
    if (numbers.leaf_field().layout.number == Number::none &&
        is_temporal_integer(numbers.leaf_field().format) && to.is_float() &&
        !options.temporal_floats) {
      numbers.refuse(str_cat("it is temporal, and ", to.name,
                             " may round it; set temporal_floats, or use int64"));
    }
    width = std::min(width + numbers.per_row(), max_bytes);
  }
  ExecContext context{batch, stream, "nock: tensor"};
  Buffer values = make_matrix(context, columns, batch.array.length, to);
  return with_recorded_receipt(
      {dense_tensor(std::move(values), to.dtype, {batch.array.length, width}, batch.location,
                    context.finish()),
       copy_receipt(Reason::converted,
                    str_cat(columns.size(), " columns to a matrix of ", to.name))},
      meter);
}

TensorResult mask_of(const DeviceArray& column, const StreamRef& stream) {
  const Layout& layout = column.field->layout;
  if (!layout.has_validity() && layout.kind != Kind::null) {
    throw Unsupported{str_cat(Path{.name = column.field->name}.describe(),
                              " has no mask of its own: its nulls are its children's")};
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
  if (!field.children.empty() && field.children.front().codes == Codes::chosen)
    throw Unsupported{who + " has lists of codes; use ragged()"};
  if (!field.dictionary && field.codes != Codes::chosen) {
    throw Unsupported{str_cat(
        who, " has no codes: it is not dictionary-encoded; encode it, or name it in categories")};
  }
  if (field.codes == Codes::local) {
    throw InvalidArgument{
        str_cat("the codes of ", who, " would differ between shards; name it in categories")};
  }
  const auto codes = plain_field(field.format);
  codes->name = field.name;
  Array array = column.array;
  array.dictionary.reset();
  return to_tensor({codes, std::move(array), column.location, column.ready}, options, stream);
}

}  // namespace nock::detail
