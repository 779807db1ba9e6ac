#include "load/vocabulary.hpp"

#include "array/value_key.hpp"
#include "base/job.hpp"
#include "memory/pool.hpp"
#include "memory/zeros.hpp"
#include "transfer/array_source.hpp"
#include "transfer/plan/planner.hpp"
#include "transfer/transfer.hpp"
#include "types/invalid.hpp"

namespace nock::detail {
namespace {

bool is_bytes(const Field& field) noexcept {
  return field.layout.kind == Kind::binary || field.layout.kind == Kind::binary_view;
}

int64_t integer_at(const Field& field, const Array& array, int64_t row) noexcept {
  return load_integer(array.buffers[1].data, array.offset + row, field.layout.width,
                      field.layout.number == Number::signed_integer);
}

bool is_valid(const Array& array, int64_t row) noexcept {
  return !array.buffers[0].data || load_bit(array.buffers[0].data, array.offset + row);
}

/// Integers have the same key whatever their type.
void set_key(const Field& field, const Array& array, int64_t row, const Path& path,
             std::string& key) {
  key.clear();
  if (!field.layout.is_integer() || field.dictionary || !is_valid(array, row))
    return append_value_key(field, array, row, path, key);
  const int64_t value = integer_at(field, array, row);
  key += value < 0 && field.layout.number == Number::signed_integer ? '-' : '+';
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// A Parquet file repeats its dictionary in each row group, and comparing is faster than hashing.
bool same_bytes(const Field& field, const Array& left, const Array& right) noexcept {
  if (identical(left, right)) return true;
  const auto is_plain = [](const Array& it) { return it.offset == 0 && it.null_count.get() == 0; };
  const Layout& layout = field.layout;
  if (left.length != right.length || !is_plain(left) || !is_plain(right) || field.dictionary)
    return false;
  const auto same = [&](std::size_t buffer, int64_t bytes) {
    if (bytes <= 0) return bytes == 0;
    return bytes <= std::min(left.buffers[buffer].size, right.buffers[buffer].size) &&
           std::memcmp(left.buffers[buffer].data, right.buffers[buffer].data, bytes) == 0;
  };
  if (layout.kind == Kind::fixed) return same(1, left.length * layout.width);
  return layout.kind == Kind::binary && left.length > 0 &&
         same(1, (left.length + 1) * layout.width) &&
         same(2, load_integer(left.buffers[1].data, left.length, layout.width));
}

/// `code_at(row, key)` is asked for each valid row, from several threads.
template <class CodeAt>
Array codes_of_rows(const Array& column, const CodeAt& code_at) {
  // The bitmap is shared, so the codes keep its offset within a byte.
  Array out{column.length, column.offset % 8, column.null_count, false, {column.buffers[0]}};
  if (Buffer& bitmap = out.buffers[0]; bitmap.data) {
    bitmap.data += column.offset / 8;
    bitmap.size -= column.offset / 8;
  }
  const int64_t bytes = 4 * (out.offset + out.length);
  const BlockPtr block = Pool::of(*ResolvedDevice::cpu().backend, Space::pageable).allocate(bytes);
  out.buffers[1] = {block->data(), bytes, block};
  std::memset(block->data(), 0, 4 * out.offset);

  constexpr int64_t task_rows = 4096;
  std::vector<std::exception_ptr> errors(ceil_div(column.length, task_rows));
  parallel_for(std::ssize(errors), [&](int64_t task) {
    try {
      std::string key;
      for (int64_t row = task * task_rows; row < std::min(column.length, (task + 1) * task_rows);
           ++row) {
        store_integer(block->data(), out.offset + row, 4,
                      is_valid(column, row) ? code_at(row, key) : 0);
      }
    } catch (...) {
      errors[task] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  return out;
}

}  // namespace

Vocabulary::Vocabulary(FieldPtr values)
    : type_(std::move(values)), values_(join_on_host(type_, {})) {}

Vocabulary::Vocabulary(const DeviceArrayPtr& categories, const Path& column) : is_fixed_(true) {
  const auto refuse = [&](const auto&... why) {
    throw InvalidArgument{str_cat("the categories of ", column.describe(), " ", why...)};
  };
  const Field& given = *categories->field;
  if (categories->array.length == 0 || categories->array.length >= INT32_MAX)
    refuse("must number from 1 to 2^31 - 2");
  if (given.dictionary || !(is_bytes(given) || given.layout.is_integer()))
    refuse("must be plain strings or integers, not of format ", quote(given.format));
  const auto type = plain_field(given.format);
  type->flags = ARROW_FLAG_NULLABLE;
  type_ = type;
  const DeviceArrayPtr known = join_on_host(type_, std::array{categories.get()});
  if (null_count(known->array, *known) > 0) refuse("cannot have a null");
  std::string key;
  for (int64_t row = 0; row < known->array.length; ++row) {
    set_key(*type_, known->array, row, column, key);
    if (const auto [entry, is_new] = code_of_.try_emplace(key, row); !is_new)
      refuse("have one value at both ", entry->second, " and ", row);
  }
  DeviceArray unknown = *known;
  unknown.array = slice(*type_, known->array, 0, 1);
  unknown.array.packed = false;
  unknown.array.null_count = 1;
  unknown.array.buffers[0] = {zeros_in(ResolvedDevice::cpu()), 1};
  values_ = join_on_host(type_, std::array<const DeviceArray*, 2>{known.get(), &unknown});
}

void Vocabulary::check(const Field& column) const {
  const Field& values = column.dictionary ? *column.dictionary : column;
  const bool fits = !is_fixed_
                        ? column.dictionary && same_type(values, *type_)
                        : !values.dictionary &&
                              (values.layout.kind == Kind::null ||
                               (is_bytes(*type_) ? is_bytes(values) : values.layout.is_integer()));
  if (fits) return;
  throw InvalidArgument{str_cat(Path{.name = column.name}.describe(), " has values of format ",
                                quote(values.format), ", but ",
                                is_fixed_ ? "its categories are " : "in an earlier pass they were ",
                                quote(type_->format))};
}

int64_t Vocabulary::fixed_code(const std::string& key) const noexcept {
  const auto found = code_of_.find(key);
  return found == code_of_.end() ? std::ssize(code_of_) : found->second;
}

Array Vocabulary::encode(const Field& field, const Array& column, Memo& memo) {
  const Path path{.name = field.name};
  if (field.layout.kind == Kind::null) {
    Array nulls = codes_of_rows({.length = column.length},
                                [](int64_t /*row*/, std::string& /*key*/) { return 0; });
    nulls.null_count = column.length;
    nulls.buffers[0] = nulls.buffers[1];
    return nulls;
  }
  if (!field.dictionary) {
    return codes_of_rows(column, [&](int64_t row, std::string& key) {
      return set_key(field, column, row, path, key), fixed_code(key);
    });
  }
  if (!memo.dictionary || !same_bytes(*field.dictionary, *memo.dictionary, *column.dictionary)) {
    memo = {column.dictionary, codes_for(field, *column.dictionary, path)};
  }
  return codes_of_rows(column, [&](int64_t row, std::string& /*key*/) {
    const int64_t code = integer_at(field, column, row);
    if (code < 0 || code >= std::ssize(memo.codes))
      invalid(path, "it has the code ", code, ", but a dictionary of ", memo.codes.size());
    return memo.codes[code];
  });
}

std::vector<int64_t> Vocabulary::codes_for(const Field& field, const Array& dictionary,
                                           const Path& path) {
  if (!is_fixed_) return grow(field, dictionary, path);
  std::vector<int64_t> codes(dictionary.length);
  std::string key;
  for (int64_t row = 0; row < dictionary.length; ++row) {
    set_key(*field.dictionary, dictionary, row, path, key);
    codes[row] = fixed_code(key);
  }
  return codes;
}

std::vector<int64_t> Vocabulary::grow(const Field& field, const Array& dictionary,
                                      const Path& path) {
  const Lock lock{mutex_};
  const int64_t known = std::ssize(code_of_);
  // Nothing changes until nothing more can fail.
  std::unordered_map<std::string, int64_t> added;
  std::vector<int64_t> new_rows;
  std::vector<int64_t> codes(dictionary.length);
  std::string key;
  for (int64_t row = 0; row < dictionary.length; ++row) {
    set_key(*type_, dictionary, row, path, key);
    const auto found = code_of_.find(key);
    codes[row] = found != code_of_.end()
                     ? found->second
                     : added.try_emplace(key, known + std::ssize(added)).first->second;
    if (added.size() > new_rows.size()) new_rows.push_back(row);
  }
  if ((field.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0 && known > 0 &&
      !fits_order(codes, known)) {
    throw Unsupported{
        str_cat(path.describe(),
                ": its chunks have ordered dictionaries that disagree; name it in categories")};
  }
  if (new_rows.empty()) return codes;
  if (known + std::ssize(added) > INT32_MAX)
    throw Unsupported{path.describe() + " has more values than int32 codes can name"};
  const DeviceArray source{type_, dictionary, ResolvedDevice::cpu(), nullptr};
  const DeviceArrayPtr fresh = join_on_host(type_, std::array{&source}, {.rows = new_rows});
  DeviceArrayPtr all = join_on_host(type_, std::array{values_.get(), fresh.get()});
  code_of_.reserve(code_of_.size() + added.size());
  code_of_.merge(added);
  values_ = std::move(all);
  return codes;
}

DeviceArrayPtr Vocabulary::values() {
  const Lock lock{mutex_};
  return values_;
}

}  // namespace nock::detail
