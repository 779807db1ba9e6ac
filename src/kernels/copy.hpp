/// A piece is one run of output bytes and the rule that makes them. Every transfer is a list of
/// pieces, and this one definition runs on worker threads, in kernels and in the simulator.
#pragma once

#include "types/element.hpp"

namespace nock::detail {

enum class Op : std::uint8_t {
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

struct Piece {
  Op op = Op::copy;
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

/// How much a piece reads at `source`. `Op::take` may read anywhere.
inline int64_t source_bytes(const Piece& piece) noexcept {
  switch (piece.op) {
    case Op::fill: return 0;
    case Op::bits: return (piece.delta + smaller(piece.limit, 8 * piece.size) + 7) / 8;
    case Op::gather: return 8 * piece.limit;
    case Op::make_views: return ((piece.size / piece.to_width) + 1) * piece.from_width;
    default: return piece.size / piece.to_width * piece.from_width;
  }
}

/// The part of `piece` that makes output bytes `begin` to `end`, which must not split an element.
inline Piece clip(Piece piece, int64_t begin, int64_t end) noexcept {
  const int64_t skipped = begin > piece.at ? begin - piece.at : 0;
  const int64_t piece_end = piece.at + piece.size;
  piece.at += skipped;
  piece.size = (end < piece_end ? end : piece_end) - piece.at;
  if (skipped == 0 || piece.op == Op::fill) return piece;
  if (piece.op == Op::gather) {
    piece.delta += skipped;
    return piece;
  }
  const int64_t elements = skipped / piece.to_width;
  if (piece.op == Op::take) {
    piece.table += 8 * elements;
    return piece;
  }
  piece.source += elements * piece.from_width;
  if (piece.selector) piece.selector += elements;
  if (piece.op == Op::bits) piece.limit -= 8 * skipped;
  return piece;
}

namespace ops {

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

NOCK_HOST_DEVICE void copy(const Piece& piece, std::byte* out, [[maybe_unused]] Stride stride) {
#ifdef NOCK_IN_KERNEL
  write_wide(
      piece.size, out, stride, [&](int64_t at) { return piece.source[at]; },
      [&](int64_t at) { return load<uint4>(piece.source + at, 0); });
#else
  std::memcpy(out, piece.source, static_cast<std::size_t>(piece.size));
#endif
}

NOCK_HOST_DEVICE void fill(const Piece& piece, std::byte* out, [[maybe_unused]] Stride stride) {
#ifdef NOCK_IN_KERNEL
  const auto byte = static_cast<std::byte>(piece.delta);
  const unsigned four = static_cast<unsigned>(byte) * 0x01010101U;
  write_wide(
      piece.size, out, stride, [&](int64_t) { return byte; },
      [&](int64_t) { return uint4{four, four, four, four}; });
#else
  std::memset(out, static_cast<int>(piece.delta), static_cast<std::size_t>(piece.size));
#endif
}

NOCK_HOST_DEVICE void bits(const Piece& piece, std::byte* out, Stride stride) {
  const auto skip = static_cast<unsigned>(piece.delta);
  const auto byte_at = [&](int64_t i) { return unsigned{load<std::uint8_t>(piece.source, i)}; };
  // Up to `inner`, the following source byte is known to exist.
  const int64_t inner = smaller(piece.size, (piece.limit - 1) / 8);
  for (int64_t i = stride.first; i < inner; i += stride.step) {
    out[i] = static_cast<std::byte>((byte_at(i) | (byte_at(i + 1) << 8U)) >> skip);
  }
  if (inner == piece.size || stride.first != 0) return;
  const auto left = static_cast<unsigned>(piece.limit - (8 * inner));
  const unsigned pair = byte_at(inner) | (skip + left > 8 ? byte_at(inner + 1) << 8U : 0);
  out[inner] = static_cast<std::byte>((pair >> skip) & ((1U << left) - 1));
}

NOCK_HOST_DEVICE int64_t shifted(const Piece& piece, int64_t index, int width) {
  // Clamping before the addition keeps hostile offsets from overflowing.
  const int64_t value = load_integer(piece.source, index, width);
  return larger(-piece.delta, smaller(piece.limit - piece.delta, value)) + piece.delta;
}

NOCK_HOST_DEVICE void shift(const Piece& piece, int from, int to, std::byte* out, Stride stride) {
  for (int64_t i = stride.first; i < piece.size / to; i += stride.step) {
    store_integer(out, i, to, shifted(piece, i, from));
  }
}

NOCK_HOST_DEVICE void recode(const Piece& piece, std::byte* out, Stride stride) {
  for (int64_t i = stride.first; i < piece.size / piece.to_width; i += stride.step) {
    int64_t code = load_integer(piece.source, i, piece.from_width, piece.from_signed);
    if (code < 0 || code >= piece.limit) {
      code = -1;
    } else if (piece.table) {
      code = load<int64_t>(piece.table, code);
    }
    store_integer(out, i, piece.to_width, code);
  }
}

NOCK_HOST_DEVICE void union_offsets(const Piece& piece, std::byte* out, Stride stride) {
  for (int64_t i = stride.first; i < piece.size / 4; i += stride.step) {
    const auto delta = load<int64_t>(piece.table, load<std::uint8_t>(piece.selector, i) % 128);
    store_integer(out, i, 4, load<std::int32_t>(piece.source, i) + delta);
  }
}

NOCK_HOST_DEVICE void move_views(const Piece& piece, std::byte* out, Stride stride) {
  // As two words a view stays in registers, which is several times faster than as four fields.
  struct alignas(16) Words {
    std::uint64_t length_and_prefix;
    std::uint64_t buffer_and_offset;
  };
  for (int64_t i = stride.first; i < piece.size / 16; i += stride.step) {
    auto head = load<std::uint64_t>(piece.source, 2 * i);
    auto target = load<std::uint64_t>(piece.source, (2 * i) + 1);
    if (static_cast<std::int32_t>(head) > View::max_inline) {
      const int64_t buffer = static_cast<std::uint32_t>(target);
      const auto move =
          buffer < piece.limit ? load<ViewMove>(piece.table, buffer) : ViewMove{-1, 0};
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

NOCK_HOST_DEVICE void make_views(const Piece& piece, std::byte* out, Stride stride) {
  for (int64_t i = stride.first; i < piece.size / 16; i += stride.step) {
    const int64_t begin = shifted(piece, i, piece.from_width);
    const int64_t length = larger(0, shifted(piece, i + 1, piece.from_width) - begin);
    View view{static_cast<std::int32_t>(length), 0, 0, 0};
    auto* head = reinterpret_cast<std::byte*>(&view) + View::inline_at;
    const bool fits = length <= View::max_inline;
    for (int64_t k = 0; k < (fits ? length : 4); ++k) head[k] = piece.table[begin + k];
    if (!fits) {
      view.buffer = piece.buffer;
      view.offset = static_cast<std::int32_t>(begin);
    }
    store(out, i, view);
  }
}

NOCK_HOST_DEVICE void take(const Piece& piece, int width, std::byte* out, Stride stride) {
  for (int64_t i = stride.first; i < piece.size / width; i += stride.step) {
    store_integer(out, i, width, load_integer(piece.source, load<int64_t>(piece.table, i), width));
  }
}

template <class Resolve>
NOCK_HOST_DEVICE void gather(const Piece& piece, std::byte* out, Stride stride, Resolve resolve) {
  const auto end_of = [&](int64_t row) { return load<int64_t>(piece.table, row) - piece.delta; };
  const int64_t first_row = first_above(0, piece.limit, end_of);
  for (int64_t row = first_row + stride.first; row < piece.limit; row += stride.step) {
    const int64_t row_begin = row == 0 ? -piece.delta : end_of(row - 1);
    if (row_begin >= piece.size) break;
    const int64_t begin = larger(row_begin, 0);
    const int64_t end = smaller(end_of(row), piece.size);
    if (end == begin) continue;
    const std::byte* bytes = resolve(load<const std::byte*>(piece.source, row));
    std::memcpy(out + begin, bytes + (begin - row_begin), static_cast<std::size_t>(end - begin));
  }
}

}  // namespace ops

/// Writes the piece's bytes to `out`. `resolve` translates the addresses that `gather` finds.
template <class Resolve = SameAddress>
NOCK_HOST_DEVICE void run_piece(const Piece piece, std::byte* out, Stride stride = {},
                                Resolve resolve = {}) {
  switch (piece.op) {
    case Op::copy: return ops::copy(piece, out, stride);
    case Op::fill: return ops::fill(piece, out, stride);
    case Op::bits: return ops::bits(piece, out, stride);
    case Op::shift:
      // Constant widths turn the two common cases into tight loops.
      if (piece.from_width == 4 && piece.to_width == 4) return ops::shift(piece, 4, 4, out, stride);
      if (piece.from_width == 8 && piece.to_width == 8) return ops::shift(piece, 8, 8, out, stride);
      return ops::shift(piece, piece.from_width, piece.to_width, out, stride);
    case Op::recode: return ops::recode(piece, out, stride);
    case Op::union_offsets: return ops::union_offsets(piece, out, stride);
    case Op::move_views: return ops::move_views(piece, out, stride);
    case Op::make_views: return ops::make_views(piece, out, stride);
    case Op::gather: return ops::gather(piece, out, stride, resolve);
    case Op::take:
      if (piece.to_width == 4) return ops::take(piece, 4, out, stride);
      if (piece.to_width == 8) return ops::take(piece, 8, out, stride);
      return ops::take(piece, piece.to_width, out, stride);
  }
}

}  // namespace nock::detail
