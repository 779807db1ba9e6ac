#include "array/dictionary_memo.hpp"

#include <algorithm>

#include "array/value_walk.hpp"

namespace nock::detail {

namespace {

struct KeyWriter {
  void null() const { key += '0'; }
  void boolean(bool value) const { number(value ? 1 : 0); }
  void bytes(const Field& /*field*/, std::string_view value) const {
    number(std::ssize(value));
    key += value;
  }
  void open(const Field& /*field*/, int64_t length_or_id) const { number(length_or_id); }
  void close() const {}

  void number(int64_t value) const {
    key += '1';
    key.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  std::string& key;
};

/// Sets `key` to bytes that are equal for two rows exactly when their values are.
void set_key(const Field& field, const Array& array, int64_t row, const Path& path,
             std::string& key) {
  key.clear();
  if (!field.layout.is_integer() || field.dictionary || !is_valid(array, row)) {
    KeyWriter writer{key};
    return ValueWalk{path, writer}.value(field, array, row);
  }
  const int64_t value = integer_at(field, array, row);
  key += value < 0 && field.layout.number == Number::signed_integer ? '-' : '+';
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

bool keeps_order(std::span<const int64_t> codes, int64_t old_size) noexcept {
  const auto first_new = std::ranges::find(codes, old_size);
  return std::ranges::is_sorted(codes) &&
         (first_new == codes.end() ||
          (first_new != codes.begin() && first_new[-1] == old_size - 1));
}

}  // namespace

DictionaryMemo::Added DictionaryMemo::add(const Field& field, const Array& values, const Path& path,
                                          bool every_row_is_new) {
  const int64_t old_size = size_;
  Added added{std::vector<int64_t>(values.length), {}};
  std::string key;
  for (int64_t row = 0; row < values.length; ++row) {
    set_key(field, values, row, path, key);
    const auto [entry, is_new] = code_of_.try_emplace(key, size_);
    if (is_new || every_row_is_new) {
      added.codes[row] = size_++;
      added.new_rows.push_back(row);
    } else {
      added.codes[row] = entry->second;
    }
  }
  added.keeps_order = old_size == 0 || keeps_order(added.codes, old_size);
  return added;
}

void DictionaryMemo::truncate(int64_t size) noexcept {
  std::erase_if(code_of_, [&](const auto& entry) { return entry.second >= size; });
  size_ = size;
}

std::optional<int64_t> DictionaryMemo::find(const Field& field, const Array& array, int64_t row,
                                            const Path& path, std::string& key) const {
  set_key(field, array, row, path, key);
  const auto found = code_of_.find(key);
  if (found == code_of_.end()) return std::nullopt;
  return found->second;
}

}  // namespace nock::detail
