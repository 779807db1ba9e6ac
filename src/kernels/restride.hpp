/// The arguments of the kernel that copies a strided tensor into an Arrow buffer, in row-major
/// order.
#pragma once

#include "kernels/launch.hpp"

namespace nock::detail {

struct RestrideArgs {
  enum class Change : std::uint8_t { none, pack_bits, widen_bfloat };
  struct Axis {
    int64_t size;
    int64_t stride;
  };
  static constexpr int max_axes = 8;
  static constexpr int64_t units_per_block = 16 * block_threads<RestrideArgs>;

  [[nodiscard]] Grid grid() const noexcept { return {ceil_div(units, units_per_block)}; }

  /// Points to the first element. Strides count elements, and may be negative.
  const std::byte* source = nullptr;
  std::byte* out = nullptr;
  int64_t elements = 0;
  /// The output's length in elements, or in bytes for `pack_bits`. Units past the end of the source
  /// are written as zeros.
  int64_t units = 0;
  int width = 0;
  Change change = Change::none;
  /// The axes are listed innermost first.
  int axis_count = 0;
  Axis axes[max_axes] = {};  // NOLINT(*-avoid-c-arrays): std::array is not for device code
};

}  // namespace nock::detail
