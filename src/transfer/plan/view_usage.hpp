#pragma once

#include "transfer/plan/planner.hpp"

namespace nock::detail {

/// Whether a few of a segment's views show that it uses all of its data buffers. This spares the
/// common case a pass over every view, and a wrong yes costs only extra bytes.
bool seems_to_use_all_data(Planner& planner, const Segment& segment);

/// The host's reading of one segment of a view array.
struct ViewUsage {
  /// Throws `InvalidArray` unless every valid view lies within its data buffer.
  ViewUsage(Planner& planner, const Segment& segment, const Path& path);

  /// A null reads as empty.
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
