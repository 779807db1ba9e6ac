/// The arguments of the check kernel. A `Check` tests one range of an array's contents, or of
/// checked memory. No check reads outside the bounds that it is given, whatever the contents are.
#pragma once

#include "kernels/launch.hpp"
#include "types/element.hpp"

namespace nock::detail {

/// What a check requires or computes. The names in backticks are members of `Check`.
enum class CheckKind : std::uint8_t {
  valid_count,  ///< Counts the valid rows. The range is in 64-row words.
  offsets,      ///< Offsets lie in [`floor`, `limit`]. A text value holds only whole characters.
  text,         ///< Bytes are UTF-8. The range is in bytes of `second`, from `floor` on.
  list_views,   ///< Offsets, and the sizes in `second`, stay within `limit` elements.
  views,        ///< Views lie in the `limit` `DataBuffer`s of `table`, and text is UTF-8.
  codes,        ///< Codes are below `limit`.
  type_ids,     ///< `table` (int64) has each id's child length, or -1. `second` has any offsets.
  run_ends,     ///< Run ends increase, and the last is at least `limit`.
  pattern,      ///< Counts the bytes that are not `floor`. `first_error` is a byte position.
  checksum,     ///< Computes a checksum of the bytes, as `count`.
};

enum class Violation : std::uint8_t {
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
  /// The array's rows run from `first_row` to `end_row`, which include its offset.
  int64_t first_row = 0;
  int64_t end_row = 0;
  int64_t floor = 0;
  int64_t limit = 0;
  /// The range to check.
  int64_t begin = 0;
  int64_t end = 0;
};

/// What a check found. Results merge by taking the least `first_error` and the sum of `count`.
struct CheckResult {
  static constexpr int64_t no_error = INT64_MAX;
  static constexpr int64_t violations = 16;

  /// A fault is encoded as its row times `violations`, plus the `Violation`.
  int64_t first_error = no_error;
  int64_t count = 0;

  NOCK_HOST_DEVICE void note(int64_t row, Violation violation) {
    first_error = smaller(first_error, (row * violations) + static_cast<int64_t>(violation));
  }
  /// Adds to `count` with wraparound, which a checksum needs.
  NOCK_HOST_DEVICE void add(std::uint64_t amount) {
    count = static_cast<int64_t>(static_cast<std::uint64_t>(count) + amount);
  }
  NOCK_HOST_DEVICE void merge(const CheckResult& other) {
    first_error = smaller(first_error, other.first_error);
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
