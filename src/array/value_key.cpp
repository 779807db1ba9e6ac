#include "array/value_key.hpp"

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

}  // namespace

void append_value_key(const Field& field, const Array& array, int64_t row, const Path& path,
                      std::string& key) {
  KeyWriter writer{key};
  ValueWalk{path, writer}.value(field, array, row);
}

}  // namespace nock::detail
