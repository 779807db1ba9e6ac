/// Walks one row's value, whatever its layout, and reports its parts to a sink. The array must be
/// on the host, but its contents need not be valid.
#pragma once

#include <algorithm>
#include <string_view>

#include "array/array.hpp"
#include "types/element.hpp"
#include "types/invalid.hpp"

namespace nock::detail {

/// Reads one row of an array of integers or of codes.
inline int64_t integer_at(const Field& field, const Array& array, int64_t row) noexcept {
  return load_integer(array.buffers[1].data, array.offset + row, field.layout.width,
                      field.layout.number == Number::signed_integer);
}

/// Reads one bit of the validity bitmap, for a layout that has one.
inline bool is_valid(const Array& array, int64_t row) noexcept {
  return !array.buffers[0].data || load_bit(array.buffers[0].data, array.offset + row);
}

/// `Sink` has `null()`, `boolean(bool)` and `bytes(field, string_view)`, and for nested values
/// `open(field, number)` and `close()`. The number is a length, or a union's type id.
template <class Sink>
class ValueWalk {
 public:
  ValueWalk(const Path& path, Sink& sink) : path_(path), sink_(sink) {}

  void value(const Field& field, const Array& array, int64_t row) {
    require(row >= 0 && row < array.length);
    const Layout& layout = field.layout;
    const int64_t at = array.offset + row;
    const auto& buffers = array.buffers;
    if (layout.has_validity() && buffers[0].data && !load_bit(buffers[0].data, at))
      return sink_.null();

    const auto entry = [&](std::size_t buffer, int64_t index) {
      return load_integer(buffers[buffer].data, index, layout.width,
                          layout.number != Number::unsigned_integer);
    };
    if (field.dictionary) return value(*field.dictionary, *array.dictionary, entry(1, at));
    switch (layout.kind) {
      case Kind::null: return sink_.null();
      case Kind::boolean: return sink_.boolean(load_bit(buffers[1].data, at));
      case Kind::fixed: return bytes(field, buffers[1], at * layout.width, (at + 1) * layout.width);
      case Kind::binary: return bytes(field, buffers[2], entry(1, at), entry(1, at + 1));
      case Kind::binary_view: return view(field, array, at);
      case Kind::list: return elements(field, array, entry(1, at), entry(1, at + 1));
      case Kind::list_view:
        require(entry(1, at) >= 0 && entry(2, at) <= INT64_MAX - entry(1, at));
        return elements(field, array, entry(1, at), entry(1, at) + entry(2, at));
      case Kind::fixed_list:
        return elements(field, array, at * layout.width, (at + 1) * layout.width);
      case Kind::structure:
        sink_.open(field, std::ssize(field.children));
        for (std::size_t i = 0; i < field.children.size(); ++i) child(field, array, i, at);
        return sink_.close();
      case Kind::sparse_union: return alternative(field, array, at, at);
      case Kind::dense_union: return alternative(field, array, at, entry(1, at));
      case Kind::run_end: return child(field, array, 1, run_of(field, array, at));
    }
  }

 private:
  void require(bool in_bounds) const {
    if (!in_bounds) invalid(path_, "a value refers to something outside its buffers");
  }

  void bytes(const Field& field, const Buffer& buffer, int64_t begin, int64_t end) {
    require(begin >= 0 && end >= begin);
    if (begin == end) return sink_.bytes(field, {});
    require(end <= buffer.size);
    sink_.bytes(field, {reinterpret_cast<const char*>(buffer.data + begin),
                        static_cast<std::size_t>(end - begin)});
  }

  void view(const Field& field, const Array& array, int64_t at) {
    const auto view = load<View>(array.buffers[1].data, at);
    const bool fits = view.length <= View::max_inline;
    require(fits || (view.buffer >= 0 && view.buffer < std::ssize(array.data_buffers)));
    const int64_t begin = fits ? (at * 16) + View::inline_at : view.offset;
    bytes(field,
          fits ? array.buffers[1] : array.data_buffers[static_cast<std::size_t>(view.buffer)],
          begin, begin + view.length);
  }

  void child(const Field& field, const Array& array, std::size_t index, int64_t row) {
    value(field.children[index], array.children[index], row);
  }

  void elements(const Field& field, const Array& array, int64_t begin, int64_t end) {
    require(begin >= 0 && end >= begin);
    sink_.open(field, end - begin);
    for (int64_t row = begin; row < end; ++row) child(field, array, 0, row);
    sink_.close();
  }

  void alternative(const Field& field, const Array& array, int64_t at, int64_t row) {
    const auto& ids = field.layout.type_ids;
    const auto found = std::ranges::find(ids, load<std::int8_t>(array.buffers[0].data, at));
    require(found != ids.end());
    sink_.open(field, *found);
    child(field, array, static_cast<std::size_t>(found - ids.begin()), row);
    sink_.close();
  }

  static int64_t run_of(const Field& field, const Array& array, int64_t at) {
    const Array& ends = array.children[0];
    return first_above(at, ends.length, [&](int64_t run) {
      return load_integer(ends.buffers[1].data, ends.offset + run, field.children[0].layout.width);
    });
  }

  const Path& path_;
  Sink& sink_;
};

}  // namespace nock::detail
