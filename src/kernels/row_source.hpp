/// Says which elements each row of an array has, for host code and kernels alike.
#pragma once

#include "kernels/check.hpp"

namespace nock::detail {

/// How a row's elements are found. The names in backticks are members of `RowSource`.
enum class RowForm : std::uint8_t {
  fixed,        ///< Each row has `width` elements.
  offsets,      ///< `values` has offsets.
  list_views,   ///< `values` has offsets, and `second` has sizes.
  views,        ///< `values` has views, and `second` has `limit` `DataBuffer`s.
  union_child,  ///< `values` has offsets, and `second` type ids. Rows of other types are empty.
  run_ends,     ///< `values` has `limit` run ends, and a row's one element is its run.
};

/// The buffers of one array, as a kernel reads them row by row.
struct RowSource {
  /// Returns a copy whose `validity`, `values` and `second` a body can read.
  template <class Addresses>
  [[nodiscard]] NOCK_HOST_DEVICE RowSource readable(Addresses memory) const {
    RowSource out = *this;
    out.validity = memory.readable(validity);
    out.values = memory.readable(values);
    out.second = memory.readable(second);
    return out;
  }
  [[nodiscard]] NOCK_HOST_DEVICE bool is_valid(int64_t row) const {
    return !validity || load_bit(validity, first + row);
  }

  /// This is null if no row is null.
  const std::byte* validity = nullptr;
  const std::byte* values = nullptr;
  const std::byte* second = nullptr;
  /// The address of element 0, as a number, if the elements are plain bytes.
  int64_t elements = 0;
  /// The position of row 0 in the buffers.
  int64_t first = 0;
  /// The number of elements that rows may refer to.
  int64_t limit = 0;
  /// Bytes in an entry of `values`, unless the form is `fixed`.
  std::int32_t width = 0;
  std::int8_t type_id = 0;
};

/// The elements of one row. A view's `start` may be negative, since its bytes lie anywhere.
struct RowRange {
  int64_t start = 0;
  /// The length is negative if the row refers to something outside its buffers.
  int64_t length = -1;
};

NOCK_HOST_DEVICE int64_t address_number(const std::byte* address) {
  return reinterpret_cast<std::intptr_t>(address);
}
NOCK_HOST_DEVICE const std::byte* numbered_address(int64_t number) {
  return reinterpret_cast<const std::byte*>(number);  // NOLINT(performance-no-int-to-ptr)
}

namespace row_ranges {

NOCK_HOST_DEVICE RowRange within(const RowSource& source, int64_t start, int64_t length) {
  return start < 0 || length > source.limit - start ? RowRange{} : RowRange{start, length};
}

NOCK_HOST_DEVICE RowRange of_view(const RowSource& source, int64_t at) {
  const auto view = load<View>(source.values, at);
  if (view.length <= View::max_inline) return {(16 * at) + View::inline_at, view.length};
  if (view.buffer < 0 || view.buffer >= source.limit || view.offset < 0) return {};
  const auto buffer = load<DataBuffer>(source.second, view.buffer);
  if (int64_t{view.offset} + view.length > buffer.size) return {};
  return {address_number(buffer.data) + view.offset - source.elements, view.length};
}

}  // namespace row_ranges

/// Returns a row's elements, whether or not the row is null. `source` must be readable.
NOCK_HOST_DEVICE RowRange range_of(RowForm form, const RowSource& source, int64_t row) {
  using row_ranges::within;
  const int64_t at = source.first + row;
  const auto entry = [&](int64_t index) {
    return load_integer(source.values, index, source.width);
  };
  switch (form) {
    case RowForm::fixed: return {at * source.width, source.width};
    case RowForm::offsets: {
      const int64_t start = entry(at);
      return within(source, start, larger(0, entry(at + 1)) - larger(0, start));
    }
    case RowForm::list_views:
      return within(source, entry(at), load_integer(source.second, at, source.width));
    case RowForm::views: return row_ranges::of_view(source, at);
    case RowForm::union_child:
      if (load<std::int8_t>(source.second, at) != source.type_id) return {0, 0};
      return within(source, entry(at), 1);
    case RowForm::run_ends: return within(source, first_above(at, source.limit, entry), 1);
  }
  return {};
}

}  // namespace nock::detail
