/// The body of the copy kernel.
#pragma once

#include "kernels/block.hpp"
#include "kernels/copy.hpp"

namespace nock::detail {

namespace copy_ops {

#ifdef NOCK_IN_KERNEL
/// Writes with 16-byte stores however the source is aligned, since the stores may cross the link
/// between host and device.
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

NOCK_HOST_DEVICE void copy(const CopyOp& op, std::byte* out, Stride stride) {
#ifdef NOCK_IN_KERNEL
  write_wide(
      op.size, out, stride, [&](int64_t at) { return op.source[at]; },
      [&](int64_t at) { return load<uint4>(op.source + at, 0); });
#else
  if (stride.first == 0) std::memcpy(out, op.source, static_cast<std::size_t>(op.size));
#endif
}

NOCK_HOST_DEVICE void fill(const CopyOp& op, std::byte* out, Stride stride) {
#ifdef NOCK_IN_KERNEL
  const auto byte = static_cast<std::byte>(op.delta);
  const unsigned four = static_cast<unsigned>(byte) * 0x01010101U;
  write_wide(
      op.size, out, stride, [&](int64_t) { return byte; },
      [&](int64_t) { return uint4{four, four, four, four}; });
#else
  if (stride.first == 0)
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

/// Does the same for the usual offsets, in 32 bits, which a CPU can do for several at once.
NOCK_HOST_DEVICE void shift_int32(const CopyOp& op, std::byte* out, Stride stride) {
  const auto clamped = [](int64_t value) {
    return static_cast<std::int32_t>(larger(INT32_MIN, smaller(INT32_MAX, value)));
  };
  const std::int32_t least = clamped(-op.delta);
  const std::int32_t most = clamped(op.limit - op.delta);
  const auto delta = static_cast<std::uint32_t>(op.delta);
  const std::byte* source = op.source;
  const int64_t count = op.size / 4;
  for (int64_t i = stride.first; i < count; i += stride.step) {
    auto value = load<std::int32_t>(source, i);
    value = value > most ? most : value;
    store(out, i, static_cast<std::uint32_t>(value < least ? least : value) + delta);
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
  // A view held as two words stays in registers, which is several times faster than four fields.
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
      // A null's view can point to bytes that were not copied, and some consumers follow it.
      if (offset < move.begin || offset + static_cast<std::int32_t>(head) > move.end) {
        head = 0;
        target = 0;
      }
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

template <class Addresses>
NOCK_HOST_DEVICE void gather(const CopyOp& op, std::byte* out, Stride stride, Addresses memory) {
  const auto end_of = [&](int64_t row) { return load<int64_t>(op.table, row) - op.delta; };
  const int64_t first_row = first_above(0, op.limit, end_of);
  for (int64_t row = first_row + stride.first; row < op.limit; row += stride.step) {
    const int64_t row_begin = row == 0 ? -op.delta : end_of(row - 1);
    if (row_begin >= op.size) break;
    const int64_t begin = larger(row_begin, 0);
    const int64_t end = smaller(end_of(row), op.size);
    if (end == begin) continue;
    const std::byte* bytes = memory.readable(load<const std::byte*>(op.source, row), 1);
    std::memcpy(out + begin, bytes + (begin - row_begin), static_cast<std::size_t>(end - begin));
  }
}

}  // namespace copy_ops

/// Writes the operation's bytes to `out`. `memory` translates the addresses that `gather` finds.
template <class Addresses = DirectMemory>
NOCK_HOST_DEVICE void run_copy_op(const CopyOp op, std::byte* out, Stride stride = {},
                                  Addresses memory = {}) {
  switch (op.kind) {
    case CopyKind::copy: return copy_ops::copy(op, out, stride);
    case CopyKind::fill: return copy_ops::fill(op, out, stride);
    case CopyKind::bits: return copy_ops::bits(op, out, stride);
    case CopyKind::shift:
      // Constant widths turn the two common cases into tight loops.
      if (op.from_width == 4 && op.to_width == 4) return copy_ops::shift_int32(op, out, stride);
      if (op.from_width == 8 && op.to_width == 8) return copy_ops::shift(op, 8, 8, out, stride);
      return copy_ops::shift(op, op.from_width, op.to_width, out, stride);
    case CopyKind::recode: return copy_ops::recode(op, out, stride);
    case CopyKind::union_offsets: return copy_ops::union_offsets(op, out, stride);
    case CopyKind::move_views: return copy_ops::move_views(op, out, stride);
    case CopyKind::make_views: return copy_ops::make_views(op, out, stride);
    case CopyKind::gather: return copy_ops::gather(op, out, stride, memory);
  }
}

template <class Block>
NOCK_HOST_DEVICE void run_block(const CopyArgs& args, Block& block) {
  const auto memory = block.memory();
  CopyOp op = block.fetch(args.ops + block.index());
  op.source = memory.readable(op.source, source_bytes(op));
  op.table = memory.readable(op.table);
  op.selector = memory.readable(op.selector);
  std::byte* out = memory.writable(args.out + op.at, op.size);
  block.strided([&](Stride stride) { run_copy_op(op, out, stride, memory); });
}

}  // namespace nock::detail
