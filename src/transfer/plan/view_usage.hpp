/// Finds out which bytes of its data buffers a string or binary view array uses.
#pragma once

#include "transfer/plan/planner.hpp"

namespace nock::detail {

/// Guesses from a few of a segment's views whether it uses all of its data buffers. This spares the
/// common case a pass over every view, and a wrong yes costs only extra bytes.
bool seems_to_use_all_data(Planner& planner, const Segment& segment);

/// The result of scanning, on the host, one segment of a view array.
struct ViewUsage {
  /// Throws `InvalidArray` unless every valid view lies within its data buffer.
  ViewUsage(Planner& planner, const Segment& segment, const Path& path);

  /// Returns the view of a row. A null reads as an empty value.
  [[nodiscard]] View operator[](int64_t row) const noexcept {
    return valid[row] ? load<View>(views, row) : View{};
  }

  const std::byte* views;
  Validity valid;
  /// The part of each data buffer that the segment refers to.
  std::vector<Range> used;
  /// The sum of the lengths of the values that are not inline.
  int64_t own_bytes = 0;
};

}  // namespace nock::detail
