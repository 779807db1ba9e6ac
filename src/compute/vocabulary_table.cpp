#include "compute/vocabulary_table.hpp"

#include <bit>

#include "array/value_walk.hpp"
#include "base/strings.hpp"
#include "compute/row_sources.hpp"
#include "kernels/block.hpp"
#include "kernels/vocabulary_slots.hpp"
#include "transfer/array_source.hpp"
#include "transfer/transfer.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

constexpr int64_t largest_code = INT32_MAX - 1;
constexpr int64_t slot_words = sizeof(VocabularySlot) / 8;

std::vector<std::int32_t> checked_ids(const DeviceArray& given, int64_t values) {
  const Field& field = *given.field;
  if (!field.layout.is_integer() || field.dictionary)
    throw InvalidArgument{str_cat("a vocabulary's ids must be integers, not ", type_name(field))};
  if (given.array.length != values)
    throw InvalidArgument{
        str_cat("a vocabulary has ", values, " values, but ", given.array.length, " ids")};
  const DeviceArrayPtr on_host = copy_to(ResolvedDevice::cpu(), given);
  std::vector<std::int32_t> ids(values);
  for (int64_t row = 0; row < values; ++row) {
    const int64_t id = is_valid(on_host->array, row) ? integer_at(field, on_host->array, row) : -1;
    if (id < 0 || id > largest_code) {
      throw InvalidArgument{
          str_cat("a vocabulary's ids must be from 0 to 2^31 - 2, but the one at position ", row,
                  " is not")};
    }
    ids[row] = static_cast<std::int32_t>(id);
  }
  return ids;
}

}  // namespace

std::optional<ValueKind> value_kind(const Field& field) noexcept {
  const Layout& layout = field.layout;
  if (layout.kind == Kind::null) return ValueKind::null;
  if (layout.number == Number::signed_integer) return ValueKind::signed_integer;
  if (layout.number == Number::unsigned_integer) return ValueKind::unsigned_integer;
  if (layout.kind == Kind::binary || layout.kind == Kind::binary_view ||
      field.format.starts_with("w:"))
    return ValueKind::bytes;
  return std::nullopt;
}

RowForm row_form(const Field& field) noexcept {
  if (field.layout.kind == Kind::fixed) return RowForm::fixed;
  return field.layout.kind == Kind::binary ? RowForm::offsets : RowForm::views;
}

VocabularyTable::VocabularyTable(const DeviceArray& values, const DeviceArray* ids,
                                 std::string_view subject)
    : type_(plain_field(values.field->format)) {
  const auto refuse = [&](const auto&... why) {
    throw InvalidArgument{str_cat(subject, " ", why...)};
  };
  const int64_t count = values.array.length;
  if (count == 0 || count > largest_code) refuse("must number from 1 to 2^31 - 2");
  const ValueKind kind = value_kind(*type_).value_or(ValueKind::null);
  if (values.field->dictionary || kind == ValueKind::null)
    refuse("must be plain strings or integers, not ", type_name(*values.field));
  values.probe();
  const DeviceArrayPtr known = copy_to(ResolvedDevice::cpu(), values);
  if (null_count(known->array, *known) > 0) refuse("cannot have a null");
  const std::vector<std::int32_t> codes = ids ? checked_ids(*ids, count) : std::vector<int>{};
  unknown_ = ids ? std::ranges::max(codes) + 1 : static_cast<std::int32_t>(count);

  RowSources sources;
  sources.add(*known, *type_, known->array, {});
  Submission on_host{{known->location.backend, nullptr}};
  const RowSource source = sources.finish(on_host).front();

  // At least half of the slots stay empty, so that a search ends soon.
  slots_ = static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * count)));
  std::vector<VocabularySlot> slots(slots_);
  std::vector<std::uint64_t> long_values;
  for (int64_t row = 0; row < count; ++row) {
    const Key key = Key::of(kind, row_form(*type_), source, row, DirectMemory{});
    if (key.length == Key::out_of_bounds) refuse("have offsets that lie outside their bytes");
    if (key.length > INT32_MAX || long_values.size() > UINT32_MAX)
      refuse("must each have under 2 GiB, and all together under 32 GiB");
    auto [index, earlier, word] =
        find_slot(key, slots.data(), slots_, std::as_bytes(std::span{long_values}).data());
    if (earlier != VocabularySlot::empty)
      refuse("must all differ, but positions ", earlier, " and ", row,
             " have the same; pass each value once");
    if (key.is_long()) {
      word += long_values.size();
      long_values.resize(long_values.size() + ceil_div(key.length, 8));
      std::memcpy(&long_values[static_cast<std::uint32_t>(word)], key.bytes, key.length);
    }
    slots[index] = {word, static_cast<std::int32_t>(key.length), static_cast<std::int32_t>(row)};
  }
  for (VocabularySlot& slot : slots) {
    if (ids && slot.code != VocabularySlot::empty) slot.code = codes[slot.code];
  }
  static_assert(alignof(VocabularySlot) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
  words_.resize((slots_ * slot_words) + long_values.size());
  std::memcpy(words_.data(), slots.data(), slots_ * sizeof(VocabularySlot));
  std::ranges::copy(long_values, words_.begin() + (slots_ * slot_words));
}

Buffer VocabularyTable::on(const ResolvedDevice& location) const {
  const DeviceArray table = host_column("L", words_);
  if (is_host(location.space)) return table.array.buffers[1];
  {
    const Lock lock{mutex_};
    if (const auto found = uploads_.find(location.backend); found != uploads_.end())
      return found->second;
  }
  // An upload may call the user's hooks, so it runs outside the lock.
  const DeviceArrayPtr uploaded = copy_to(location, table);
  uploaded->synchronize();
  const Lock lock{mutex_};
  return uploads_.try_emplace(location.backend, uploaded->array.buffers[1]).first->second;
}

}  // namespace nock::detail
