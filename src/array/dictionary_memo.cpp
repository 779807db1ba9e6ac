#include "array/dictionary_memo.hpp"

#include <algorithm>

#include "array/value_walk.hpp"

namespace nock::detail {

namespace {

/// Writes bytes that are equal for two rows exactly when their values are.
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
  KeyWriter writer{key};
  ValueWalk walk{path, writer};
  for (int64_t row = 0; row < values.length; ++row) {
    key.clear();
    walk.value(field, values, row);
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

}  // namespace nock::detail
