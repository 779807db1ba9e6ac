/// Keeps the narrow columns of a table row by row, for a table whose rows are often taken at
/// random.
///
/// Taking from columns costs an access to memory for each value and each validity bit. Taking from
/// rows costs a few for the whole row.
#pragma once

#include "compute/take_level.hpp"
#include "kernels/row_major.hpp"

namespace nock::detail {

/// Says which columns of a type of batch are interleaved, and where each lies in a row. They are
/// those whose values have 1, 2, 4 or 8 bytes.
class RowMajorLayout {
 public:
  /// Returns no value if validity bits and padding would add more than an eighth to the values.
  static std::optional<RowMajorLayout> of(const Field& batch);

  /// Returns a copy of a batch that is on a device with kernels. The interleaved columns have the
  /// null type there, and a further column has their rows.
  [[nodiscard]] DeviceArrayPtr interleave(const DeviceArray& batch) const;
  /// Returns the type of a batch whose interleaved columns have the null type.
  [[nodiscard]] Field without_columns(Field batch) const;

 private:
  friend class RowMajorTake;

  RowMajorShape shape_;
  /// For each interleaved column, its position in the batch and its place in a row.
  std::vector<std::size_t> positions_;
  std::vector<RowSlot> slots_;
};

/// The part of a `take` that fills the interleaved columns. It needs one launch.
class RowMajorTake {
 public:
  /// Queues the work. The chunks come from `interleave`. In the batches, the interleaved columns
  /// must so far be arrays of the null type.
  RowMajorTake(TakeWork& work, const RowMajorLayout& layout, std::vector<TakeNode::Output> batches);

  /// Gives the columns their null counts, and drops needless bitmaps. The work and its buffers must
  /// be finished.
  void finish() const;

 private:
  const RowMajorLayout& layout_;
  std::vector<TakeNode::Output> batches_;
  std::vector<TaskTile> tiles_;
  std::span<const int64_t> valid_rows_;
};

}  // namespace nock::detail
