/// A piece is one run of output bytes and the rule that makes them. Every transfer is a list of
/// pieces, and this one definition runs on worker threads, in kernels and in the simulator.
#pragma once

#include "types/element.hpp"

namespace nock::detail {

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
  take,    ///< The elements at the positions in `table` (int64).
};

/// Where the bytes of one source data buffer went.
struct ViewMove {
  std::int32_t buffer = 0;
  std::int32_t delta = 0;
  /// The part that went.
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
  /// Where the output starts, and its size in bytes.
  int64_t at = 0;
  int64_t size = 0;
};

/// How much a piece reads at `source`. `CopyKind::take` may read anywhere.
inline int64_t source_bytes(const CopyOp& op) noexcept {
  switch (op.kind) {
    case CopyKind::fill: return 0;
    case CopyKind::bits: return (op.delta + smaller(op.limit, 8 * op.size) + 7) / 8;
    case CopyKind::gather: return 8 * op.limit;
    case CopyKind::make_views: return ((op.size / op.to_width) + 1) * op.from_width;
    default: return op.size / op.to_width * op.from_width;
  }
}

/// The part of `op` that makes output bytes `begin` to `end`, which must not split an element.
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
  if (op.kind == CopyKind::take) {
    op.table += 8 * elements;
    return op;
  }
  op.source += elements * op.from_width;
  if (op.selector) op.selector += elements;
  if (op.kind == CopyKind::bits) op.limit -= 8 * skipped;
  return op;
}

namespace copy_ops {

#ifdef NOCK_IN_KERNEL
/// Stores are 16 bytes wide wherever the source lies, since they may be crossing the link.
template <class ByteAt, class WordAt>
NOCK_HOST_DEVICE void write_wide(int64_t size, std::byte* out, Stride stride, ByteAt byte_at,
                                 WordAt word_at) {
  const auto misalignment = static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(out) % 16);
  const int64_t head = smaller(size, (16 - misalignment) % 16);
  const int64_t words = (size - head) / 16;
  for (int64_t i = stride.first; i < head; i += stride.step) out[i] = byte_at(i);
  for (int64_t i = stride.first; i < words; i += stride.step)
    store(out + head, i, word_at(head + (16 * i)));
  for (int64_t i = head + (16 * words) + stride.first; i < size; i += stride.step)
    out[i] = byte_at(i);
}
#endif

NOCK_HOST_DEVICE void copy(const CopyOp& op, std::byte* out, [[maybe_unused]] Stride stride) {
#ifdef NOCK_IN_KERNEL
  write_wide(
      op.size, out, stride, [&](int64_t at) { return op.source[at]; },
      [&](int64_t at) { return load<uint4>(op.source + at, 0); });
#else
  std::memcpy(out, op.source, static_cast<std::size_t>(op.size));
#endif
}

NOCK_HOST_DEVICE void fill(const CopyOp& op, std::byte* out, [[maybe_unused]] Stride stride) {
#ifdef NOCK_IN_KERNEL
  const auto byte = static_cast<std::byte>(op.delta);
  const unsigned four = static_cast<unsigned>(byte) * 0x01010101U;
  write_wide(
      op.size, out, stride, [&](int64_t) { return byte; },
      [&](int64_t) { return uint4{four, four, four, four}; });
#else
  std::memset(out, static_cast<int>(op.delta), static_cast<std::size_t>(op.size));
#endif
}

NOCK_HOST_DEVICE void bits(const CopyOp& op, std::byte* out, Stride stride) {
  const auto skip = static_cast<unsigned>(op.delta);
  const auto byte_at = [&](int64_t i) { return unsigned{load<std::uint8_t>(op.source, i)}; };
  // Up to `inner`, the following source byte is known to exist.
  const int64_t inner = smaller(op.size, (op.limit - 1) / 8);
  for (int64_t i = stride.first; i < inner; i += stride.step) {
    out[i] = static_cast<std::byte>((byte_at(i) | (byte_at(i + 1) << 8U)) >> skip);
  }
  if (inner == op.size || stride.first != 0) return;
  const auto left = static_cast<unsigned>(op.limit - (8 * inner));
  const unsigned pair = byte_at(inner) | (skip + left > 8 ? byte_at(inner + 1) << 8U : 0);
  out[inner] = static_cast<std::byte>((pair >> skip) & ((1U << left) - 1));
}

NOCK_HOST_DEVICE int64_t shifted(const CopyOp& op, int64_t index, int width) {
  // Clamping before the addition keeps hostile offsets from overflowing.
  const int64_t value = load_integer(op.source, index, width);
  return larger(-op.delta, smaller(op.limit - op.delta, value)) + op.delta;
}

NOCK_HOST_DEVICE void shift(const CopyOp& op, int from, int to, std::byte* out, Stride stride) {
  for (int64_t i = stride.first; i < op.size / to; i += stride.step) {
    store_integer(out, i, to, shifted(op, i, from));
  }
}

NOCK_HOST_DEVICE void recode(const CopyOp& op, std::byte* out, Stride stride) {
  for (int64_t i = stride.first; i < op.size / op.to_width; i += stride.step) {
    int64_t code = load_integer(op.source, i, op.from_width, op.from_signed);
    if (code < 0 || code >= op.limit) {
      code = -1;
    } else if (op.table) {
      code = load<int64_t>(op.table, code);
    }
    store_integer(out, i, op.to_width, code);
  }
}

NOCK_HOST_DEVICE void union_offsets(const CopyOp& op, std::byte* out, Stride stride) {
  for (int64_t i = stride.first; i < op.size / 4; i += stride.step) {
    const auto delta = load<int64_t>(op.table, load<std::uint8_t>(op.selector, i) % 128);
    store_integer(out, i, 4, load<std::int32_t>(op.source, i) + delta);
  }
}

NOCK_HOST_DEVICE void move_views(const CopyOp& op, std::byte* out, Stride stride) {
  // As two words a view stays in registers, which is several times faster than as four fields.
  struct alignas(16) Words {
    std::uint64_t length_and_prefix;
    std::uint64_t buffer_and_offset;
  };
  for (int64_t i = stride.first; i < op.size / 16; i += stride.step) {
    auto head = load<std::uint64_t>(op.source, 2 * i);
    auto target = load<std::uint64_t>(op.source, (2 * i) + 1);
    if (static_cast<std::int32_t>(head) > View::max_inline) {
      const int64_t buffer = static_cast<std::uint32_t>(target);
      const auto move = buffer < op.limit ? load<ViewMove>(op.table, buffer) : ViewMove{-1, 0};
      const int64_t offset = static_cast<std::int32_t>(target >> 32U);
      target = static_cast<std::uint32_t>(move.buffer) |
               (static_cast<std::uint64_t>(offset + move.delta) << 32U);
      // The view of a null can point to bytes that did not travel, and some consumers follow it.
      if (offset < move.begin || offset + static_cast<std::int32_t>(head) > move.end)
        head = target = 0;
    }
    store(out, i, Words{head, target});
  }
}

NOCK_HOST_DEVICE void make_views(const CopyOp& op, std::byte* out, Stride stride) {
  for (int64_t i = stride.first; i < op.size / 16; i += stride.step) {
    const int64_t begin = shifted(op, i, op.from_width);
    const int64_t length = larger(0, shifted(op, i + 1, op.from_width) - begin);
    View view{static_cast<std::int32_t>(length), 0, 0, 0};
    auto* head = reinterpret_cast<std::byte*>(&view) + View::inline_at;
    const bool fits = length <= View::max_inline;
    for (int64_t k = 0; k < (fits ? length : 4); ++k) head[k] = op.table[begin + k];
    if (!fits) {
      view.buffer = op.buffer;
      view.offset = static_cast<std::int32_t>(begin);
    }
    store(out, i, view);
  }
}

NOCK_HOST_DEVICE void take(const CopyOp& op, int width, std::byte* out, Stride stride) {
  for (int64_t i = stride.first; i < op.size / width; i += stride.step) {
    store_integer(out, i, width, load_integer(op.source, load<int64_t>(op.table, i), width));
  }
}

template <class Resolve>
NOCK_HOST_DEVICE void gather(const CopyOp& op, std::byte* out, Stride stride, Resolve resolve) {
  const auto end_of = [&](int64_t row) { return load<int64_t>(op.table, row) - op.delta; };
  const int64_t first_row = first_above(0, op.limit, end_of);
  for (int64_t row = first_row + stride.first; row < op.limit; row += stride.step) {
    const int64_t row_begin = row == 0 ? -op.delta : end_of(row - 1);
    if (row_begin >= op.size) break;
    const int64_t begin = larger(row_begin, 0);
    const int64_t end = smaller(end_of(row), op.size);
    if (end == begin) continue;
    const std::byte* bytes = resolve(load<const std::byte*>(op.source, row));
    std::memcpy(out + begin, bytes + (begin - row_begin), static_cast<std::size_t>(end - begin));
  }
}

}  // namespace copy_ops

/// Writes the piece's bytes to `out`. `resolve` translates the addresses that `gather` finds.
template <class Resolve = SameAddress>
NOCK_HOST_DEVICE void run_copy_op(const CopyOp op, std::byte* out, Stride stride = {},
                                  Resolve resolve = {}) {
  switch (op.kind) {
    case CopyKind::copy: return copy_ops::copy(op, out, stride);
    case CopyKind::fill: return copy_ops::fill(op, out, stride);
    case CopyKind::bits: return copy_ops::bits(op, out, stride);
    case CopyKind::shift:
      // Constant widths turn the two common cases into tight loops.
      if (op.from_width == 4 && op.to_width == 4) return copy_ops::shift(op, 4, 4, out, stride);
      if (op.from_width == 8 && op.to_width == 8) return copy_ops::shift(op, 8, 8, out, stride);
      return copy_ops::shift(op, op.from_width, op.to_width, out, stride);
    case CopyKind::recode: return copy_ops::recode(op, out, stride);
    case CopyKind::union_offsets: return copy_ops::union_offsets(op, out, stride);
    case CopyKind::move_views: return copy_ops::move_views(op, out, stride);
    case CopyKind::make_views: return copy_ops::make_views(op, out, stride);
    case CopyKind::gather: return copy_ops::gather(op, out, stride, resolve);
    case CopyKind::take:
      if (op.to_width == 4) return copy_ops::take(op, 4, out, stride);
      if (op.to_width == 8) return copy_ops::take(op, 8, out, stride);
      return copy_ops::take(op, op.to_width, out, stride);
  }
}

}  // namespace nock::detail
