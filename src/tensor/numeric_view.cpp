#include "tensor/numeric_view.hpp"

#include "base/strings.hpp"
#include "compute/vocabulary_table.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

std::optional<Encoding> encoding_of(const Field& field) noexcept {
  switch (field.layout.number) {
    case Number::signed_integer: return Encoding::signed_integer;
    case Number::unsigned_integer: return Encoding::unsigned_integer;
    case Number::floating: return Encoding::floating;
    case Number::none: break;
  }
  if (field.layout.kind == Kind::null) return Encoding::none;
  if (field.layout.kind == Kind::boolean) return Encoding::bit;
  if (is_temporal_integer(field.format)) return Encoding::signed_integer;
  if (field.format.starts_with("d:")) return Encoding::decimal;
  return std::nullopt;
}

/// Returns the dotted path to a field with numbers in a struct, or an empty string if it has none.
std::string numeric_field_of(const Field& parent) {
  if (parent.layout.kind != Kind::structure) return {};
  for (const Field& field : parent.children) {
    if (encoding_of(field) && !field.dictionary) return "." + field.name;
    if (const std::string below = numeric_field_of(field); !below.empty())
      return str_cat(".", field.name, below);
  }
  return {};
}

std::string advice_for(const Field& column) {
  if (column.dictionary) return "; a dictionary-encoded column has codes()";
  if (const std::string path = numeric_field_of(column); !path.empty())
    return "; use its fields, such as " +
           quote(column.name.empty() ? path.substr(1) : column.name + path);
  if (!is_encodable(column)) return {};
  return str_cat("; encode it first, with encode()",
                 is_list(column) ? "" : ", or use ragged() for its bytes");
}

[[noreturn]] void refuse_type(const Field& column) {
  refuse_tensor(column.name,
                str_cat("it is ", type_name(column), ", which is not numeric", advice_for(column)));
}

}  // namespace

bool is_list(const Field& field) noexcept {
  const Kind kind = field.layout.kind;
  return kind == Kind::list || kind == Kind::list_view || kind == Kind::fixed_list;
}

const Field& below_lists(const Field& field) noexcept {
  const Field* level = &field;
  while (is_list(*level)) level = &level->children.front();
  return *level;
}

bool is_encodable(const Field& field) noexcept {
  const Field& leaf = below_lists(field);
  return value_kind(leaf.dictionary ? *leaf.dictionary : leaf).has_value();
}

void require_numbers(const Field& column) {
  const Field& leaf = below_lists(column);
  if (!encoding_of(leaf) || leaf.dictionary) refuse_type(column);
}

void refuse_tensor(std::string_view name, const std::string& why) {
  throw Unsupported{str_cat(Path{.name = name}.describe(), " cannot be a tensor: ", why)};
}

NumericView::NumericView(const Field& field, const Array& array, bool as_codes)
    : name_(field.name), leaf_field_(&field), leaf_{&array, array.offset, array.length} {
  while (leaf_field_->layout.kind == Kind::fixed_list) {
    const int64_t size = leaf_field_->layout.width;
    lists_.push_back(leaf_);
    for (Level& list : lists_) list.span = saturating_product(list.span, size);
    const Array& child = leaf_.array->children.front();
    leaf_ = {&child, child.offset + (leaf_.length == 0 ? 0 : leaf_.first * size),
             leaf_.length * size};
    leaf_field_ = &leaf_field_->children.front();
  }
  const auto encoding = encoding_of(*leaf_field_);
  if (!encoding || (leaf_field_->dictionary && !as_codes)) refuse_type(field);
  encoding_ = *encoding;
  width_ = std::max(1, leaf_field_->layout.width);
}

void NumericView::refuse_nulls(const std::string& nulls) const {
  refuse(str_cat("it has ", nulls, ", and a tensor has none; pass a fill, such as fill=0"));
}

void NumericView::refuse_nulls(int64_t count) const {
  refuse_nulls(str_cat(count, count == 1 ? " null" : " nulls"));
}

void NumericView::refuse_value(int64_t row, const DTypeInfo& to) const {
  throw InvalidArgument{
      str_cat(describe(), " has a value in row ", row, " that ", to.name, " cannot hold")};
}

const DTypeInfo& NumericView::own_type() const noexcept {
  const DTypeInfo* found = find_type(encoding_, width_);
  return found ? *found : dtype_info(DType::float64);
}

bool NumericView::is_aligned() const noexcept {
  return encoding_ == Encoding::decimal || leaf_.length == 0 ||
         (reinterpret_cast<std::uintptr_t>(leaf_.array->buffers[1].data) & (width_ - 1)) == 0;
}

bool NumericView::may_not_fit(const DTypeInfo& to) const noexcept {
  if (encoding_ == Encoding::none) return false;
  if (own_type().is_float()) return !to.is_float();
  const CastTarget from = own_type().target();
  constexpr std::uint64_t largest_half = 65504;
  if (to.is_float()) return to.dtype == DType::float16 && from.most > largest_half;
  return from.least < to.target().least || from.most > to.target().most;
}

}  // namespace nock::detail
