/// Describes a column's numbers to the kernels that cast them.
#pragma once

#include "kernels/divisor.hpp"
#include "types/element.hpp"
#include "types/encoding.hpp"

namespace nock::detail {

/// The validity of an enclosing list. Element `i` is covered by bit `(i + origin) / span`.
struct ParentValidity {
  const std::byte* bits;
  int64_t origin;
  int64_t span;
};

/// One column, or the part of it that lies in one band of a matrix's columns.
struct ColumnSlice {
  /// The values are aligned to their width, unless they are decimals.
  const std::byte* values = nullptr;
  const std::byte* validity = nullptr;
  /// Row `r` takes `count` elements from `first + r * span` on.
  int64_t first = 0;
  int64_t span = 1;
  /// The bits to write for a null, in the target type.
  std::uint64_t fill = 0;
  /// A decimal is divided by `scale`, or multiplied by its magnitude if `scale` is negative.
  double scale = 1;
  Divisor count = {};
  std::uint32_t first_parent : 24 = 0;
  std::uint32_t parents : 8 = 0;
  /// The slot of the band at which this slice starts.
  std::uint8_t slot = 0;
  Encoding encoding = Encoding::none;
  std::uint8_t width = 0;
  bool has_fill = false;
};

}  // namespace nock::detail
