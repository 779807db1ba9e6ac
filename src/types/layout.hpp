/// Arrow's physical layouts: the buffers and children that each format string implies.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/limits.hpp"

namespace nock::detail {

/// How values are laid out. A map counts as a list, and a dictionary or extension as its storage.
enum class Kind : std::uint8_t {
  null,
  boolean,
  fixed,
  binary,
  binary_view,
  list,
  list_view,
  fixed_list,
  structure,
  sparse_union,
  dense_union,
  run_end,
};

/// What a buffer holds, which determines its size.
enum class Role : std::uint8_t {
  none,
  validity,
  bits,
  values,    ///< `width` bytes a row
  offsets,   ///< `width` bytes a row, and one more offset
  bytes,     ///< As many as the offsets say
  type_ids,  ///< One byte a row
};

inline constexpr int any_number = -1;
inline constexpr std::size_t max_fixed_buffers = 3;

/// The buffers and the number of children that an array of one `Kind` has.
struct LayoutSpec {
  /// A view array's data buffers and their sizes come after the buffers listed here.
  std::array<Role, max_fixed_buffers> roles;
  int buffers;
  int children;
};

inline constexpr auto layout_specs = [] {
  using enum Role;
  return std::to_array<LayoutSpec>({
      /* null         */ {{}, 0, 0},
      /* boolean      */ {{validity, bits}, 2, 0},
      /* fixed        */ {{validity, values}, 2, 0},
      /* binary       */ {{validity, offsets, bytes}, 3, 0},
      /* binary_view  */ {{validity, values}, 2, 0},
      /* list         */ {{validity, offsets}, 2, 1},
      /* list_view    */ {{validity, values, values}, 3, 1},
      /* fixed_list   */ {{validity}, 1, 1},
      /* structure    */ {{validity}, 1, any_number},
      /* sparse_union */ {{type_ids}, 1, any_number},
      /* dense_union  */ {{type_ids, values}, 2, any_number},
      /* run_end      */ {{}, 0, 2},
  });
}();

constexpr const LayoutSpec& layout_spec(Kind kind) noexcept {
  return layout_specs[static_cast<std::size_t>(kind)];
}

enum class Number : std::uint8_t { none, signed_integer, unsigned_integer, floating };

/// The physical layout that a format string describes.
struct Layout {
  Kind kind = Kind::null;
  Number number = Number::none;
  bool is_text = false;
  bool is_map = false;
  /// Bytes per value, offset or view; for a fixed-size list, its elements per row.
  std::int32_t width = 0;
  /// Holds a union's type id for each child.
  std::vector<std::int8_t> type_ids = {};

  [[nodiscard]] bool has_validity() const noexcept {
    return layout_spec(kind).roles[0] == Role::validity;
  }
  [[nodiscard]] bool has_offsets() const noexcept {
    return layout_spec(kind).roles[1] == Role::offsets;
  }
  [[nodiscard]] bool is_integer() const noexcept {
    return number == Number::signed_integer || number == Number::unsigned_integer;
  }
  [[nodiscard]] bool is_union() const noexcept {
    return kind == Kind::sparse_union || kind == Kind::dense_union;
  }
  /// Returns the least size of a buffer for `rows` rows, or a value above `size_limit` on overflow.
  [[nodiscard]] int64_t buffer_bytes(Role role, int64_t rows) const noexcept {
    switch (role) {
      case Role::validity:
      case Role::bits: return ceil_div(rows, 8);
      case Role::values: return saturating_product(rows, width);
      case Role::offsets: return saturating_product(rows, width) + width;
      case Role::type_ids: return rows;
      case Role::bytes:
      case Role::none: break;
    }
    return 0;
  }
  /// Returns the largest value of this integer or offset type, capped at that of int64.
  [[nodiscard]] int64_t max_integer() const noexcept;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// Returns true for dates, times, timestamps and durations, which are stored as one signed integer.
constexpr bool is_temporal_integer(std::string_view format) noexcept {
  return format.starts_with('t') && !format.starts_with("ti");
}

/// Fills in `out`. Returns false if `format` is not an Arrow C format string.
[[nodiscard]] bool parse_format(std::string_view format, Layout& out);

}  // namespace nock::detail
