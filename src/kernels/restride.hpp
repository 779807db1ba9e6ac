/// A strided tensor as an Arrow buffer, in row-major order.
#pragma once

#include "types/element.hpp"

namespace nock::detail {

struct Restride {
  enum class Change : std::uint8_t { none, pack_bits, widen_bfloat };
  struct Axis {
    int64_t size;
    int64_t stride;
  };
  static constexpr int most_axes = 8;
  static constexpr int64_t threads = 256;
  static constexpr int64_t units_per_block = 16 * threads;

  [[nodiscard]] int64_t blocks() const { return (units + units_per_block - 1) / units_per_block; }

  /// The first element. Strides count elements, and may be negative.
  const std::byte* source = nullptr;
  std::byte* out = nullptr;
  int64_t elements = 0;
  /// Elements of the output, or bytes of its bits. Those past the source's end are zeros.
  int64_t units = 0;
  int width = 0;
  Change change = Change::none;
  /// Innermost first.
  int axis_count = 0;
  Axis axes[most_axes] = {};  // NOLINT(*-avoid-c-arrays): std::array is not for device code
};

NOCK_HOST_DEVICE int64_t strided_element(const Restride& from, int64_t index) {
  if (index >= from.elements) return 0;
  int64_t at = 0;
  for (int i = 0; i + 1 < from.axis_count; ++i) {
    at += (index % from.axes[i].size) * from.axes[i].stride;
    index /= from.axes[i].size;
  }
  at += index * from.axes[from.axis_count - 1].stride;
  return load_integer(from.source, at, from.width, false);
}

NOCK_HOST_DEVICE void run_block(const Restride& work, int64_t block, Stride stride) {
  const int64_t begin = block * Restride::units_per_block;
  const int64_t end = smaller(begin + Restride::units_per_block, work.units);
  for (int64_t i = begin + stride.first; i < end; i += stride.step) {
    if (work.change == Restride::Change::pack_bits) {
      int64_t byte = 0;
      for (int k = 0; k < 8; ++k) byte |= strided_element(work, (8 * i) + k) != 0 ? 1 << k : 0;
      store_integer(work.out, i, 1, byte);
    } else if (work.change == Restride::Change::widen_bfloat) {
      store_integer(work.out, i, 4, strided_element(work, i) << 16);
    } else {
      store_integer(work.out, i, work.width, strided_element(work, i));
    }
  }
}

}  // namespace nock::detail
