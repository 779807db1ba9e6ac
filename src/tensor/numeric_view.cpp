#include "tensor/numeric_view.hpp"

#include "base/strings.hpp"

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

std::string advice_for(const Field& field) {
  if (field.dictionary) return "it is dictionary-encoded; use codes()";
  const Kind kind = field.layout.kind;
  const bool is_ragged = kind == Kind::binary || kind == Kind::binary_view || kind == Kind::list ||
                         kind == Kind::list_view;
  return str_cat("its format ", quote(field.format), " is not numeric",
                 is_ragged ? "; use ragged()" : "");
}

}  // namespace

NumericView::NumericView(const Field& field, const Array& array, std::string_view name,
                         bool as_codes)
    : name_(name), leaf_field_(&field), leaf_{&array, array.offset, array.length} {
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
  if (!encoding || (leaf_field_->dictionary && !as_codes)) refuse(advice_for(*leaf_field_));
  encoding_ = *encoding;
  width_ = std::max(1, leaf_field_->layout.width);
}

void NumericView::refuse(const std::string& why) const {
  throw Unsupported{str_cat(describe(), " cannot be a tensor: ", why)};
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
