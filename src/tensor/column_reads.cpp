#include "tensor/column_reads.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/strings.hpp"
#include "kernels/cast.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

int decimal_places(const Field& field) {
  return std::stoi(field.format.substr(field.format.find(',') + 1));
}

/// Returns a decimal's `ColumnSlice::scale`.
double decimal_scale(const NumericView& numbers, const DTypeInfo& to) {
  const int places = decimal_places(numbers.leaf_field());
  if (places != 0 && !to.is_float()) {
    numbers.refuse(str_cat(type_name(numbers.leaf_field()), " casts only to floats, not ", to.name,
                           ", since its scale is not 0"));
  }
  const double power = std::pow(10.0, std::min(std::abs(static_cast<double>(places)), 308.0));
  return places < 0 ? -power : power;
}

}  // namespace

std::uint64_t fill_bits(const MatrixColumn& column, const DTypeInfo& to) {
  constexpr std::array encodings{Encoding::signed_integer, Encoding::unsigned_integer,
                                 Encoding::floating};
  const Fill& fill = *column.fill;
  ThreadItems<std::uint64_t> words{
      {std::visit([](auto value) { return same_bits<std::uint64_t>(value); }, fill)}};
  const bool fits = (cast(words, encodings[fill.index()], 8, to.target()) & 1U) == 0;
  const std::uint64_t bits = words.values[0];
  // Unlike a column's floats, a finite fill may not round to infinity.
  const double* real = std::get_if<double>(&fill);
  const double rounded =
      to.dtype == DType::float16    ? from_half(static_cast<std::uint16_t>(bits))
      : to.dtype == DType::bfloat16 ? same_bits<float>(static_cast<std::uint32_t>(bits << 16U))
      : to.dtype == DType::float32  ? same_bits<float>(static_cast<std::uint32_t>(bits))
                                    : 0;
  if (fits && !(real && std::isfinite(*real) && std::isinf(rounded))) return bits;
  throw InvalidArgument{str_cat(to.name, " cannot hold ",
                                std::visit([](auto value) { return std::to_string(value); }, fill),
                                ", the fill of ", column.numbers.describe())};
}

void ColumnReads::describe(const MatrixColumn& column, bool is_selected, ColumnSlice& slice) {
  const NumericView& numbers = column.numbers;
  const NumericView::Level& leaf = numbers.leaf();
  const bool is_decimal = numbers.encoding() == Encoding::decimal;
  slice.scale = is_decimal ? decimal_scale(numbers, to_) : 1;
  const auto note_nulls = [&](const NumericView::Level& level) {
    if (!level.may_have_nulls()) return false;
    context_.keep(level.array->buffers[0]);
    if (column.fill) return true;
    const int64_t known = level.array->null_count.get();
    if (known > 0 && level.is_whole() && !is_selected) numbers.refuse_nulls(known);
    may_fail_ = true;
    return true;
  };
  slice.values = leaf.array->buffers[1].data;
  slice.first = leaf.first;
  slice.fill = bits_for(column);
  slice.encoding = numbers.encoding();
  slice.width = static_cast<std::uint8_t>(numbers.width());
  slice.has_fill = column.fill != nullptr;
  if (!numbers.lists().empty()) slice.first_parent = parents_.size() & 0xffffffU;
  for (const NumericView::Level& list : numbers.lists()) {
    if (!note_nulls(list)) continue;
    parents_.push_back(
        {list.array->buffers[0].data, (list.first * list.span) - leaf.first, list.span});
    ++slice.parents;
  }
  if (note_nulls(leaf)) slice.validity = leaf.array->buffers[0].data;
  context_.keep(leaf.array->buffers[1]);
  // A wide table has few types, so each is checked once.
  if (const auto type = std::uint64_t{1} << ((8 * static_cast<unsigned>(slice.encoding)) +
                                             std::bit_width(slice.width));
      (seen_types_ & type) == 0) {
    seen_types_ |= type;
    may_fail_ |= numbers.may_not_fit(to_);
  }
  has_decimals_ |= is_decimal;
  nan_is_null_ |= column.has_null_nans();
  may_fail_ |= column.has_null_nans() && !column.fill;
}

std::uint64_t ColumnReads::bits_for(const MatrixColumn& column) {
  if (!column.fill) return 0;
  if (std::exchange(latest_fill_, column.fill) != column.fill)
    latest_bits_ = fill_bits(column, to_);
  return latest_bits_;
}

}  // namespace nock::detail
