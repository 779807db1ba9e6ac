/// The arguments of the check kernel. A `Check` tests one range of an array's contents, or of
/// checked memory. No check reads outside the bounds that it is given, whatever the contents are.
#pragma once

#include "kernels/launch.hpp"
#include "types/element.hpp"

namespace nock::detail {

enum class CheckKind : std::uint8_t {
  valid_count,  ///< Counts the valid rows. The range is of 64-row words.
  offsets,      ///< Within [`floor`, `limit`]. For text, each value starts and ends on a character.
  text,         ///< UTF-8. The range is of bytes of `second`, from `floor` on.
  list_views,   ///< Offsets and `second`, the sizes, within `limit` elements.
  views,        ///< Within the `limit` entries of `table` (`DataBuffer`), and UTF-8 for text.
  codes,        ///< Below `limit`.
  type_ids,     ///< `table` (int64) has each id's child length, or -1. `second` has any offsets.
  run_ends,     ///< Increasing, up to `limit` or more.
  pattern,      ///< Counts the bytes that are not `floor`. The first fault is a position.
  checksum,     ///< Of the bytes, as the count.
};

enum class Fault : std::uint8_t {
  offsets,
  utf8,
  list_view,
  view_bounds,
  view_prefix,
  view_padding,
  code,
  type_id,
  union_offset,
  run_end,
};

struct DataBuffer {
  const std::byte* data;
  int64_t size;
};

struct Check {
  CheckKind kind = CheckKind::valid_count;
  std::uint8_t width = 0;
  bool is_text = false;
  const std::byte* validity = nullptr;
  const std::byte* values = nullptr;
  const std::byte* second = nullptr;
  const std::byte* table = nullptr;
  /// The array's rows, its offset included.
  int64_t first_row = 0;
  int64_t end_row = 0;
  int64_t floor = 0;
  int64_t limit = 0;
  /// The range to check.
  int64_t begin = 0;
  int64_t end = 0;
};

/// The findings of several threads combine by the least `first_fault` and the sum of `count`.
struct CheckResult {
  static constexpr int64_t no_fault = INT64_MAX;
  static constexpr int64_t faults = 16;

  /// The row times `faults`, plus the `Fault`.
  int64_t first_fault = no_fault;
  int64_t count = 0;

  NOCK_HOST_DEVICE void note(int64_t row, Fault fault) {
    first_fault = smaller(first_fault, (row * faults) + static_cast<int64_t>(fault));
  }
  /// A checksum wraps around.
  NOCK_HOST_DEVICE void add(std::uint64_t amount) {
    count = static_cast<int64_t>(static_cast<std::uint64_t>(count) + amount);
  }
  NOCK_HOST_DEVICE void merge(const CheckResult& other) {
    first_fault = smaller(first_fault, other.first_fault);
    add(static_cast<std::uint64_t>(other.count));
  }
};

/// Each block runs one check, and writes its result.
struct CheckArgs {
  const Check* checks = nullptr;
  int64_t count = 0;
  CheckResult* results = nullptr;

  [[nodiscard]] Grid grid() const noexcept { return {count}; }
};

}  // namespace nock::detail
