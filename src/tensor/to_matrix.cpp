#include "tensor/to_matrix.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/strings.hpp"
#include "compute/field_path.hpp"
#include "compute/host_fallback.hpp"
#include "telemetry/counters.hpp"
#include "telemetry/receipt.hpp"
#include "tensor/aligned.hpp"
#include "tensor/fixed_lists.hpp"
#include "tensor/matrix.hpp"
#include "types/pandas_index.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

struct ChosenColumns {
  /// A position past the batch's last column stands for one of `fields`.
  std::vector<std::size_t> positions;
  /// The chosen fields of structs.
  std::vector<Steps> fields;
};

ChosenColumns choose_columns(const Field& batch, const MatrixOptions& options) {
  constexpr std::size_t several = SIZE_MAX;
  std::unordered_map<std::string_view, std::size_t> positions;
  ChosenColumns chosen;
  if (!options.columns) {
    chosen.positions = data_columns(batch);
    if (options.fills.empty()) return chosen;
  }
  for (std::size_t i = 0; i < batch.children.size(); ++i) {
    const auto [entry, is_new] = positions.try_emplace(batch.children[i].name, i);
    if (!is_new) entry->second = several;
  }
  const auto position_of = [&](const std::string& name) {
    const auto found = positions.find(name);
    return found == positions.end() ? several : found->second;
  };
  for (const auto& [name, fill] : options.fills) {
    if (position_of(name) == several) {
      steps_to_field(batch, name);
    } else if (batch.children[position_of(name)].layout.kind == Kind::structure) {
      throw InvalidArgument{str_cat("the fill for ", quote(name),
                                    " names a struct; give one for each field, by its path")};
    }
  }
  if (!options.columns) return chosen;
  for (const std::string& name : *options.columns) {
    if (chosen.positions.emplace_back(position_of(name)) != several) continue;
    chosen.positions.back() = batch.children.size() + chosen.fields.size();
    chosen.fields.push_back(steps_to_field(batch, name));
  }
  return chosen;
}

/// Returns a batch of the chosen columns alone, in order, each as `column_at` gives it.
template <class ColumnAt>
DeviceArray batch_of_columns(const DeviceArray& batch, std::span<const std::size_t> positions,
                             const ColumnAt& column_at) {
  auto field = plain_field("+s");
  Array array{.length = batch.array.length};
  std::vector<EventPtr> events{batch.ready};
  for (const std::size_t position : positions) {
    DeviceArray column = column_at(position);
    field->children.push_back(*column.field);
    array.children.push_back(std::move(column.array));
    if (column.ready != batch.ready) events.push_back(column.ready);
  }
  return {std::move(field), std::move(array), batch.location, after_all(std::move(events))};
}

DeviceArray column_in(const DeviceArray& batch, std::size_t position) {
  return {{batch.field, &batch.field->children[position]},
          batch.array.children[position],
          batch.location,
          batch.ready};
}

std::vector<std::size_t> all_positions(const DeviceArray& batch) {
  return choose_columns(*batch.field, {}).positions;
}

/// Returns a column of lists with a fixed size. Lists without any number would take no column of
/// the matrix, and so move the others from where they are in the next batch.
DeviceArray with_known_width(const DeviceArray& column, const StreamRef& stream) {
  require_numbers(*column.field);
  DeviceArray fixed = *with_fixed_lists(column, stream).data;
  if (const NumericView numbers{*fixed.field, fixed.array};
      numbers.per_row() == 0 && fixed.array.length > 0) {
    numbers.refuse(
        "its lists are all null or empty, so their width is unknown; use padded(length), or load "
        "it as a fixed-size list with schema=");
  }
  return fixed;
}

/// Makes the matrix of a batch's own columns, on a device that has kernels.
DeviceTensor side_by_side(const DeviceArray& batch, std::span<const std::size_t> positions,
                          const MatrixOptions& options, const StreamRef& stream) {
  const auto& fields = batch.field->children;
  if (std::ranges::any_of(positions,
                          [&](std::size_t i) { return has_variable_lists(fields[i]); })) {
    const DeviceArray fixed = batch_of_columns(batch, positions, [&](std::size_t i) {
      if (!has_variable_lists(fields[i])) return column_in(batch, i);
      return with_known_width(column_in(batch, i), stream);
    });
    return side_by_side(fixed, all_positions(fixed), options, stream);
  }
  const DTypeInfo& to = dtype_info(options.dtype);
  std::vector<MatrixColumn> columns;
  columns.reserve(positions.size());
  int64_t width = 0;
  for (const std::size_t position : positions) {
    const Field& field = fields[position];
    const auto own_fill = options.fills.find(field.name);
    columns.push_back(
        {{field, batch.array.children[position], field.codes == Codes::chosen && !to.is_float()},
         own_fill == options.fills.end() ? fill_of(options.fill) : &own_fill->second,
         options.nan_is_null});
    const NumericView& numbers = columns.back().numbers;
    if (!numbers.is_aligned())
      return side_by_side(aligned_for_kernels(batch, stream), positions, options, stream);
    if (numbers.leaf_field().layout.number == Number::none &&
        is_temporal_integer(numbers.leaf_field().format) && to.is_float() &&
        !options.temporal_floats) {
      numbers.refuse(str_cat("it is ", type_name(field), ", and ", to.name,
                             " may round it; set temporal_floats, or use int64"));
    }
    width = std::min(width + numbers.per_row(), size_limit);
  }
  ExecContext context{batch, stream, "nock: tensor"};
  Buffer values = make_matrix(context, columns, batch.array.length, to);
  return dense_tensor(std::move(values), to.dtype, {batch.array.length, width}, batch.location,
                      context.finish());
}

}  // namespace

TensorResult to_matrix(const DeviceArray& batch, const MatrixOptions& options,
                       const StreamRef& stream) {
  const Meter meter;
  batch.require_data();
  const ChosenColumns chosen = choose_columns(*batch.field, options);
  const auto only_chosen = [&] {
    const std::size_t count = batch.field->children.size();
    return batch_of_columns(batch, chosen.positions, [&](std::size_t i) {
      return i < count ? column_in(batch, i)
                       : *field_at(batch, chosen.fields[i - count], stream).data;
    });
  };
  const auto of_all = [&](const DeviceArray& columns, const StreamRef& on) {
    return side_by_side(columns, all_positions(columns), options, on);
  };
  if (HostFallback::is_needed(batch.location)) {
    return make_on_host(only_chosen(), stream, Copy::when_needed, [&](const DeviceArray& on_host) {
      return std::vector{TensorResult{of_all(on_host, {})}};
    })[0];
  }
  TensorResult made{
      chosen.fields.empty() ? side_by_side(batch, chosen.positions, options, stream)
                            : of_all(only_chosen(), stream),
      copy_receipt(Reason::converted, str_cat(chosen.positions.size(), " columns to a matrix of ",
                                              name(options.dtype)))};
  meter.read_into(made.receipt);
  record_receipt(made.receipt);
  return made;
}

}  // namespace nock::detail
