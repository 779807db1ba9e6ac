/// The members that `Batch` adds to `Data`.
#include <algorithm>

#include "api/construct.hpp"
#include "base/strings.hpp"
#include "compute/field_path.hpp"
#include "exchange/view_or_copy.hpp"
#include "telemetry/receipt.hpp"
#include "tensor/to_matrix.hpp"
#include "types/pandas_index.hpp"
#include "types/type_name.hpp"

namespace nock {

using detail::DeviceArray;
using detail::Field;
using detail::quote;
using detail::str_cat;

Batch Batch::from_columns(const std::vector<std::pair<std::string, Column>>& columns,
                          const Destination& destination, const StreamRef& stream,
                          const Options& options) {
  const auto field = detail::plain_field("+s");
  DeviceArray batch{field, {}, detail::ResolvedDevice::cpu(), nullptr};
  Receipt receipt;
  std::vector<detail::EventPtr> events;
  for (const auto& [name, column] : columns) {
    const DeviceArray& part = *detail::Access::impl(column);
    if (field->children.empty()) {
      batch.location = part.location;
      batch.array.length = part.array.length;
      batch.confined_to = part.confined_to;
    }
    if (!detail::is_same(part.confined_to, batch.confined_to)) batch.confined_to = {};
    part.probe();
    if (name.find('\0') != std::string::npos)
      throw InvalidArgument{
          str_cat("the name ", quote(name), " has a NUL, which Arrow cannot carry")};
    const std::string& first = columns.front().first;
    if (part.array.length != batch.array.length) {
      throw InvalidArgument{str_cat("column ", quote(name), " has ", part.array.length,
                                    " rows, but ", quote(first), " has ", batch.array.length)};
    }
    if (part.location != batch.location) {
      throw InvalidArgument{str_cat(
          "column ", quote(name), " is on ", part.location.device.name(), ", and ", quote(first),
          " is elsewhere, on ", batch.location.device.name(), "; move them to one device first")};
    }
    field->children.emplace_back(*part.field).name = name;
    batch.array.children.push_back(part.array);
    events.push_back(part.ready);
    detail::merge_receipt(receipt, column.receipt());
  }
  batch.ready = detail::after_all(std::move(events));
  const auto whole = std::make_shared<const DeviceArray>(std::move(batch));
  detail::ArrayResult out = detail::view_or_copy({&whole, 1}, destination, stream, options);
  detail::merge_receipt(out.receipt, receipt);
  return detail::make<Batch>(std::move(out));
}

std::int64_t Batch::num_rows() const noexcept { return impl().array.length; }
std::int64_t Batch::num_columns() const noexcept { return std::ssize(impl().array.children); }

std::vector<std::string> Batch::column_names() const {
  std::vector<std::string> names(impl().field->children.size());
  std::ranges::transform(impl().field->children, names.begin(), &Field::name);
  return names;
}

Column Batch::column(std::int64_t index) const {
  const DeviceArray& batch = impl();
  const std::size_t at = detail::column_index(*batch.field, index);
  return detail::make_part<Column>(batch, {batch.field, &batch.field->children[at]},
                                   batch.array.children[at]);
}

std::int64_t Batch::index_of(std::string_view name) const {
  return static_cast<std::int64_t>(detail::column_named(*impl().field, name));
}

Column Batch::column(std::string_view name) const {
  const detail::Steps steps = detail::steps_to_field(*impl().field, name);
  if (steps.size() == 1) return column(static_cast<std::int64_t>(steps.front()));
  return detail::Inheritance{impl()}.make<Column>(detail::field_at(impl(), steps));
}

Tensor Batch::to_matrix(const MatrixOptions& options, const StreamRef& stream) const {
  return detail::Inheritance{impl(), stream}.make(detail::to_matrix(impl(), options, stream));
}

Batch Batch::select(const std::vector<std::string>& names) const {
  const Field& all = *impl().field;
  auto field =
      std::make_shared<Field>(Field{all.format, all.name, all.metadata, all.flags, all.layout});
  DeviceArray batch{field, {.length = num_rows()}, impl().location, nullptr};
  batch.confined_to = impl().confined_to;
  Receipt receipt;
  std::vector<detail::EventPtr> events{impl().ready};
  for (const std::string& name : names) {
    const Column chosen = column(name);
    const DeviceArray& part = *detail::Access::impl(chosen);
    field->children.push_back(*part.field);
    batch.array.children.push_back(part.array);
    events.push_back(part.ready);
    detail::merge_receipt(receipt, chosen.receipt());
  }
  detail::keep_index(*field);
  impl().require_data();
  batch.ready = detail::after_all(std::move(events));
  return detail::make<Batch>({std::make_shared<const DeviceArray>(std::move(batch)), receipt});
}

bool detail::has_column(const Batch& batch, std::string_view path) {
  return has_field(*Access::impl(batch)->field, path);
}

Column detail::struct_field(const Column& column, std::string_view path) {
  const DeviceArray& data = *Access::impl(column);
  if (!has_field(*data.field, path)) {
    throw InvalidArgument{str_cat(Path{.name = data.field->name}.describe(), " is ",
                                  type_name(*data.field), ", which has no field ", quote(path))};
  }
  return Inheritance{data}.make<Column>(field_at(data, steps_to_field(*data.field, path)));
}

std::string detail::type_name(const Column& column) {
  return type_name(*Access::impl(column)->field);
}

template <class Chunk>
Chunk detail::after_step(const Receipt& step, const Chunk& chunk) {
  const Receipt& own = chunk.receipt();
  Receipt receipt = step;
  merge_receipt(receipt, own);
  record_receipt(receipt);
  if (!own.zero_copy) receipt.route = own.route;
  if (own.reason != Reason::none) receipt.detail += "; " + own.detail;
  return Access::make<Chunk>(Access::impl(chunk), std::move(receipt));
}

template Batch detail::after_step(const Receipt&, const Batch&);
template Column detail::after_step(const Receipt&, const Column&);

}  // namespace nock
