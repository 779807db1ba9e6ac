/// The ways in which a number can be stored, as casts to tensors see them.
#pragma once

#include <cstdint>

namespace nock::detail {

/// How a number is stored. Its width is given separately.
enum class Encoding : std::uint8_t {
  none,  ///< Every value is null.
  bit,
  signed_integer,
  unsigned_integer,
  floating,
  bfloat,
  decimal,
};

/// The type that a cast produces.
struct CastTarget {
  Encoding encoding = Encoding::floating;
  std::uint8_t width = 4;
  /// An integer type holds the values from `least` to `most`.
  std::int64_t least = 0;
  std::uint64_t most = 0;
};

}  // namespace nock::detail
