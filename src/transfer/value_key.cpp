#include "transfer/value_key.hpp"

#include <algorithm>

#include "transfer/planner.hpp"

namespace nock::detail {
namespace {

class KeyWriter {
 public:
  KeyWriter(const Path& path, std::string& key) : path_(path), key_(key) {}

  void value(const Field& field, const Array& array, int64_t row) {
    require(row >= 0 && row < array.length);
    const Layout& layout = field.layout;
    const int64_t at = array.offset + row;
    const auto& buffers = array.buffers;
    const bool valid = !layout.has_validity() || Validity{buffers[0].data}[at];
    key_ += valid ? '1' : '0';
    if (!valid) return;

    const auto entry = [&](std::size_t buffer, int64_t index) {
      return load_integer(buffers[buffer].data, index, layout.width,
                          layout.number != Number::unsigned_integer);
    };
    if (field.dictionary) return value(*field.dictionary, *array.dictionary, entry(1, at));
    switch (layout.kind) {
      case Kind::null: return;
      case Kind::boolean: return number(load_bit(buffers[1].data, at) ? 1 : 0);
      case Kind::fixed: return bytes(buffers[1], {at * layout.width, (at + 1) * layout.width});
      case Kind::binary: return bytes(buffers[2], {entry(1, at), entry(1, at + 1)});
      case Kind::binary_view: return view(array, at);
      case Kind::list: return elements(field, array, {entry(1, at), entry(1, at + 1)});
      case Kind::list_view:
        return elements(field, array,
                        {entry(1, at), checked_sum(entry(1, at), entry(2, at), path_)});
      case Kind::fixed_list:
        return elements(field, array, {at * layout.width, (at + 1) * layout.width});
      case Kind::structure:
        for (std::size_t i = 0; i < field.children.size(); ++i) child(field, array, i, at);
        return;
      case Kind::sparse_union: return alternative(field, array, at, at);
      case Kind::dense_union: return alternative(field, array, at, entry(1, at));
      case Kind::run_end: return child(field, array, 1, run_of(field, array, at));
    }
  }

 private:
  void require(bool in_bounds) const {
    if (!in_bounds) invalid(path_, "a value refers to something outside its buffers");
  }

  void number(int64_t value) { key_.append(reinterpret_cast<const char*>(&value), sizeof value); }

  void bytes(const Buffer& buffer, Range range) {
    require(range.begin >= 0 && range.end >= range.begin);
    number(range.size());
    if (range.size() == 0) return;
    require(range.end <= buffer.size);
    key_.append(reinterpret_cast<const char*>(buffer.data + range.begin),
                static_cast<std::size_t>(range.size()));
  }

  void view(const Array& array, int64_t at) {
    const auto view = load<View>(array.buffers[1].data, at);
    const bool fits = view.length <= View::max_inline;
    require(fits || (view.buffer >= 0 && view.buffer < std::ssize(array.data_buffers)));
    const int64_t begin = fits ? (at * 16) + View::inline_at : view.offset;
    bytes(fits ? array.buffers[1] : array.data_buffers[static_cast<std::size_t>(view.buffer)],
          {begin, begin + view.length});
  }

  void child(const Field& field, const Array& array, std::size_t index, int64_t row) {
    value(field.children[index], array.children[index], row);
  }

  void elements(const Field& field, const Array& array, Range range) {
    require(range.begin >= 0 && range.end >= range.begin);
    number(range.size());
    for (int64_t row = range.begin; row < range.end; ++row) child(field, array, 0, row);
  }

  void alternative(const Field& field, const Array& array, int64_t at, int64_t row) {
    const auto& ids = field.layout.type_ids;
    const auto found = std::ranges::find(ids, load<std::int8_t>(array.buffers[0].data, at));
    require(found != ids.end());
    number(*found);
    child(field, array, static_cast<std::size_t>(found - ids.begin()), row);
  }

  static int64_t run_of(const Field& field, const Array& array, int64_t at) {
    const Array& ends = array.children[0];
    return first_above(at, ends.length, [&](int64_t run) {
      return load_integer(ends.buffers[1].data, ends.offset + run, field.children[0].layout.width);
    });
  }

  const Path& path_;
  std::string& key_;
};

}  // namespace

void append_value_key(const Field& field, const Array& array, int64_t row, const Path& path,
                      std::string& key) {
  KeyWriter{path, key}.value(field, array, row);
}

}  // namespace nock::detail
