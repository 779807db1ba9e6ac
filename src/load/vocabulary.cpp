#include "load/vocabulary.hpp"

#include "array/value_walk.hpp"
#include "base/job.hpp"
#include "memory/pool.hpp"
#include "memory/zeros.hpp"
#include "transfer/array_source.hpp"
#include "transfer/transfer.hpp"
#include "types/invalid.hpp"

namespace nock::detail {
namespace {

bool is_bytes(const Field& field) noexcept {
  return field.layout.kind == Kind::binary || field.layout.kind == Kind::binary_view;
}

/// Returns whether two dictionaries have the same bytes. A Parquet file repeats its dictionary in
/// each row group, and comparing is faster than hashing.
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

/// Builds an int32 column by calling `code_at(row, key)` for each valid row, from several threads.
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
  const std::vector<int64_t> codes = memo_.add(*type_, known->array, column).codes;
  for (int64_t row = 0; row < std::ssize(codes); ++row) {
    if (codes[row] != row) refuse("have one value at both ", codes[row], " and ", row);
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

int64_t Vocabulary::fixed_code(const Field& field, const Array& array, int64_t row,
                               const Path& path, std::string& key) const {
  return memo_.find(field, array, row, path, key).value_or(memo_.size());
}

Array Vocabulary::encode(const Field& field, const Array& column, LatestCodes& latest) {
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
      return fixed_code(field, column, row, path, key);
    });
  }
  if (!latest.dictionary ||
      !same_bytes(*field.dictionary, *latest.dictionary, *column.dictionary)) {
    latest = {column.dictionary, codes_for(field, *column.dictionary, path)};
  }
  return codes_of_rows(column, [&](int64_t row, std::string& /*key*/) {
    const int64_t code = integer_at(field, column, row);
    if (code < 0 || code >= std::ssize(latest.codes))
      invalid(path, "it has the code ", code, ", but a dictionary of ", latest.codes.size());
    return latest.codes[code];
  });
}

std::vector<int64_t> Vocabulary::codes_for(const Field& field, const Array& dictionary,
                                           const Path& path) {
  if (!is_fixed_) return grow(field, dictionary, path);
  std::vector<int64_t> codes(dictionary.length);
  std::string key;
  for (int64_t row = 0; row < dictionary.length; ++row) {
    codes[row] = fixed_code(*field.dictionary, dictionary, row, path, key);
  }
  return codes;
}

std::vector<int64_t> Vocabulary::grow(const Field& field, const Array& dictionary,
                                      const Path& path) {
  const Lock lock{mutex_};
  const int64_t known = memo_.size();
  try {
    auto [codes, new_rows, keeps_order] = memo_.add(*type_, dictionary, path);
    if ((field.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0 && !keeps_order) {
      throw Unsupported{
          str_cat(path.describe(),
                  ": its chunks have ordered dictionaries that disagree; name it in categories")};
    }
    if (new_rows.empty()) return codes;
    if (memo_.size() > INT32_MAX)
      throw Unsupported{path.describe() + " has more values than int32 codes can name"};
    const DeviceArray source{type_, dictionary, ResolvedDevice::cpu(), nullptr};
    const DeviceArrayPtr fresh = join_on_host(type_, std::array{&source}, {.rows = new_rows});
    values_ = join_on_host(type_, std::array{values_.get(), fresh.get()});
    return codes;
  } catch (...) {
    // A later pass must not find codes for values that `values_` lacks.
    memo_.truncate(known);
    throw;
  }
}

DeviceArrayPtr Vocabulary::values() {
  const Lock lock{mutex_};
  return values_;
}

}  // namespace nock::detail
