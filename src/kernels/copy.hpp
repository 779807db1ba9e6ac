/// The arguments of the copy kernel. A `CopyOp` is one run of output bytes and the way to make
/// them. Every transfer is a list of these, whether worker threads or a device run it.
#pragma once

#include <algorithm>
#include <span>

#include "kernels/launch.hpp"
#include "types/element.hpp"

namespace nock::detail {

/// What an operation writes. The names in backticks are members of `CopyOp`.
enum class CopyKind : std::uint8_t {
  copy,
  fill,           ///< Every byte is `delta`.
  bits,           ///< `limit` bits from bit `delta` (below 8) of the source, then zeros.
  shift,          ///< Integers plus `delta`, clamped to [0, `limit`].
  recode,         ///< Codes through `table` (int64), if any. One not below `limit` becomes -1.
  union_offsets,  ///< Offsets plus `table[type id]` (int64), with the ids in `selector`.
  move_views,     ///< Views, redirected by the `limit` entries of `table` (`ViewMove`).
  make_views,     ///< Views into `buffer`, from offsets plus `delta` into `limit` bytes at `table`.
  gather,  ///< The bytes, from `delta` on, of `limit` rows: addresses in `source`, ends in `table`.
};

/// Says where the bytes of one source data buffer were copied to.
struct ViewMove {
  std::int32_t buffer = 0;
  std::int32_t delta = 0;
  /// Only bytes `begin` to `end` of the source buffer were copied.
  int64_t begin = 0;
  int64_t end = 0;
};

struct CopyOp {
  CopyKind kind = CopyKind::copy;
  std::uint8_t from_width = 1;
  std::uint8_t to_width = 1;
  bool from_signed = true;
  std::int32_t buffer = 0;
  const std::byte* source = nullptr;
  const std::byte* table = nullptr;
  const std::byte* selector = nullptr;
  int64_t delta = 0;
  int64_t limit = 0;
  /// The output starts at byte `at`, and is `size` bytes long.
  int64_t at = 0;
  int64_t size = 0;
};

/// Returns how many bytes an operation reads at `source`.
NOCK_HOST_DEVICE int64_t source_bytes(const CopyOp& op) {
  switch (op.kind) {
    case CopyKind::fill: return 0;
    case CopyKind::bits: return (op.delta + smaller(op.limit, 8 * op.size) + 7) / 8;
    case CopyKind::gather: return 8 * op.limit;
    case CopyKind::make_views: return ((op.size / op.to_width) + 1) * op.from_width;
    default: return op.size / op.to_width * op.from_width;
  }
}

/// Returns the part of `op` that makes output bytes `begin` to `end`. The bounds must not split an
/// element.
inline CopyOp clip(CopyOp op, int64_t begin, int64_t end) noexcept {
  const int64_t skipped = begin > op.at ? begin - op.at : 0;
  const int64_t op_end = op.at + op.size;
  op.at += skipped;
  op.size = (end < op_end ? end : op_end) - op.at;
  if (skipped == 0 || op.kind == CopyKind::fill) return op;
  if (op.kind == CopyKind::gather) {
    op.delta += skipped;
    return op;
  }
  const int64_t elements = skipped / op.to_width;
  op.source += elements * op.from_width;
  if (op.selector) op.selector += elements;
  if (op.kind == CopyKind::bits) op.limit -= 8 * skipped;
  return op;
}

/// Returns the operations that overlap output bytes `begin` to `end`. `ops` is in output order.
inline std::span<const CopyOp> ops_between(std::span<const CopyOp> ops, int64_t begin,
                                           int64_t end) noexcept {
  const auto first = std::ranges::upper_bound(ops, begin, {}, &CopyOp::at) - 1;
  return {first, std::find_if(first, ops.end(), [&](const CopyOp& op) { return op.at >= end; })};
}

/// Each block runs one operation, and writes its bytes at `out + at`.
struct CopyArgs {
  const CopyOp* ops = nullptr;
  int64_t count = 0;
  std::byte* out = nullptr;

  [[nodiscard]] Grid grid() const noexcept { return {count}; }
};

}  // namespace nock::detail
