/// The body of the check kernel.
#pragma once

#include "kernels/block.hpp"
#include "kernels/check.hpp"
#include "types/utf8.hpp"

namespace nock::detail {

namespace checks {

NOCK_HOST_DEVICE bool is_valid(const Check& check, int64_t row) {
  return !check.validity || load_bit(check.validity, row);
}

NOCK_HOST_DEVICE void valid_count(const Check& check, int64_t word, CheckResult& out) {
  const int64_t begin = larger(64 * word, check.first_row);
  const int64_t end = begin + smaller(64 - (begin % 64), check.end_row - begin);
  if (end - begin < 64) {
    for (int64_t row = begin; row < end; ++row) out.count += load_bit(check.validity, row) ? 1 : 0;
    return;
  }
#ifdef NOCK_IN_KERNEL
  out.count += __popcll(load<std::uint64_t>(check.validity, word));
#else
  out.count += __builtin_popcountll(load<std::uint64_t>(check.validity, word));
#endif
}

NOCK_HOST_DEVICE void offsets(const Check& check, int64_t row, CheckResult& out) {
  const int64_t begin = load_integer(check.values, row, check.width);
  const int64_t end = load_integer(check.values, row + 1, check.width);
  if (begin < check.floor || end < begin || end > check.limit)
    return out.note(row, Violation::offsets);
  if (!check.is_text || !is_valid(check, row)) return;
  // The `text` check sees these bytes too, but not the boundaries between rows.
  Utf8Window head;
  Utf8Window tail;
  tail.look_back(check.second, begin, end);
  const bool starts_well = head.push(check.second, begin, smaller(end, begin + 3));
  if (!starts_well || tail.is_unfinished()) out.note(row, Violation::utf8);
}

/// Checks bytes `begin` to `end` again, row by row. A byte that looked wrong may belong to a null,
/// or be wrong only after another row's bytes.
NOCK_HOST_DEVICE void text_by_row(const Check& check, int64_t begin, int64_t end,
                                  CheckResult& out) {
  const auto end_of = [&](int64_t i) {
    return load_integer(check.values, check.first_row + i + 1, check.width);
  };
  const int64_t rows = check.end_row - check.first_row;
  for (int64_t at = begin; at < end;) {
    const int64_t i = smaller(first_above(at, rows, end_of), rows - 1);
    const int64_t stop = smaller(end, larger(end_of(i), at + 1));
    Utf8Window window;
    window.look_back(check.second, larger(check.floor, end_of(i - 1)), at);
    if (is_valid(check, check.first_row + i) && !window.push(check.second, at, stop)) {
      out.note(check.first_row + i, Violation::utf8);
    }
    at = stop;
  }
}

NOCK_HOST_DEVICE void text(const Check& check, Stride stride, CheckResult& out) {
  constexpr int64_t step = 16;
  const auto skew =
      static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(check.second + check.begin) % step);
  for (int64_t at = check.begin - skew + (step * stride.first); at < check.end;
       at += step * stride.step) {
    const int64_t begin = larger(at, check.begin);
    const int64_t end = smaller(at + step, check.end);
    Utf8Window window;
    window.look_back(check.second, check.floor, begin);
    if (!window.push(check.second, begin, end)) text_by_row(check, begin, end, out);
  }
}

NOCK_HOST_DEVICE void list_view(const Check& check, int64_t row, CheckResult& out) {
  const int64_t offset = load_integer(check.values, row, check.width);
  const int64_t size = load_integer(check.second, row, check.width);
  if (offset < 0 || size < 0 || size > check.limit - offset) out.note(row, Violation::list_view);
}

NOCK_HOST_DEVICE void inline_view(const Check& check, int64_t row, const View& view,
                                  CheckResult& out) {
  const std::uint64_t low =
      view.prefix | (std::uint64_t{static_cast<std::uint32_t>(view.buffer)} << 32U);
  const std::uint64_t high = static_cast<std::uint32_t>(view.offset);
  const auto bits = 8 * static_cast<unsigned>(view.length);
  if ((bits < 64 ? (low >> bits) | high : high >> (bits - 64)) != 0) {
    return out.note(row, Violation::view_padding);
  }
  // The zeros after the value reveal a character that it leaves unfinished.
  Utf8Window window;
  if (check.is_text && !(window.push_word(low) && window.push_word(high)))
    out.note(row, Violation::utf8);
}

template <class Addresses>
NOCK_HOST_DEVICE void view(const Check& check, int64_t row, CheckResult& out, Addresses memory) {
  if (!is_valid(check, row)) return;
  const auto view = load<View>(check.values, row);
  if (view.length >= 0 && view.length <= View::max_inline)
    return inline_view(check, row, view, out);
  if (view.length < 0 || view.offset < 0 || view.buffer < 0 || view.buffer >= check.limit) {
    return out.note(row, Violation::view_bounds);
  }
  const auto buffer = load<DataBuffer>(check.table, view.buffer);
  if (int64_t{view.offset} + view.length > buffer.size)
    return out.note(row, Violation::view_bounds);
  const std::byte* bytes = memory.readable(buffer.data, 1) + view.offset;
  if (load<std::uint32_t>(bytes, 0) != view.prefix) return out.note(row, Violation::view_prefix);
  if (check.is_text && !is_utf8(bytes, view.length)) out.note(row, Violation::utf8);
}

template <class Code>
NOCK_HOST_DEVICE void codes(const Check& check, Stride stride, CheckResult& out) {
  // A negative code is a huge one when read as unsigned, and `limit` excludes those.
  const auto limit = static_cast<std::uint64_t>(check.limit);
  const auto check_code = [&](int64_t row, Code code) {
    if (code >= limit && is_valid(check, row)) out.note(row, Violation::code);
  };
  // Loads of 16 bytes keep enough memory traffic in flight.
  constexpr int64_t per_load = 16 / sizeof(Code);
  struct alignas(16) Codes {
    Code each[per_load];  // NOLINT(*-avoid-c-arrays): std::array is not for device code
  };
  const int64_t first = check.begin / per_load;
  for (int64_t i = first + stride.first; i * per_load < check.end; i += stride.step) {
    const int64_t row = i * per_load;
    if (row >= check.begin && row + per_load <= check.end) {
      const auto loaded = load<Codes>(check.values, i);
      for (int64_t k = 0; k < per_load; ++k) check_code(row + k, loaded.each[k]);
      continue;
    }
    for (int64_t k = larger(row, check.begin); k < smaller(row + per_load, check.end); ++k) {
      check_code(k, load<Code>(check.values, k));
    }
  }
}

NOCK_HOST_DEVICE void type_id(const Check& check, int64_t row, CheckResult& out) {
  const int64_t id = load_integer(check.values, row, 1);
  const int64_t length = id < 0 ? -1 : load<int64_t>(check.table, id);
  if (length < 0) return out.note(row, Violation::type_id);
  if (!check.second) return;
  const int64_t offset = load_integer(check.second, row, 4);
  if (offset < 0 || offset >= length) out.note(row, Violation::union_offset);
}

NOCK_HOST_DEVICE void run_end(const Check& check, int64_t row, CheckResult& out) {
  const int64_t end = load_integer(check.values, row, check.width);
  const int64_t before =
      row == check.first_row ? 0 : load_integer(check.values, row - 1, check.width);
  if (end <= before || (row + 1 == check.end_row && end < check.limit))
    out.note(row, Violation::run_end);
}

/// Calls `visit(position, word)` for each eight bytes of the range. `filler` pads the last word.
template <class Visit>
NOCK_HOST_DEVICE void each_word(const Check& check, Stride stride, std::uint64_t filler,
                                Visit visit) {
  for (int64_t at = check.begin + (8 * stride.first); at < check.end; at += 8 * stride.step) {
    std::uint64_t word = filler;
    if (at + 8 <= check.end) {
      word = load<std::uint64_t>(check.values + at, 0);
    } else {
      for (int64_t k = check.end; k-- > at;)
        word = (word << 8U) | load<std::uint8_t>(check.values, k);
    }
    visit(at, word);
  }
}

NOCK_HOST_DEVICE void pattern(const Check& check, Stride stride, CheckResult& out) {
  const std::uint64_t expected = static_cast<std::uint64_t>(check.floor) * 0x0101010101010101U;
  each_word(check, stride, expected, [&](int64_t at, std::uint64_t word) {
    for (std::uint64_t changed = word ^ expected; changed != 0; changed >>= 8U, ++at) {
      if ((changed & 0xffU) != 0) out.merge({at, 1});
    }
  });
}

/// Each mixing step is invertible, so a change to one word always changes the sum.
NOCK_HOST_DEVICE void checksum(const Check& check, Stride stride, CheckResult& out) {
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15U;
  each_word(check, stride, 0, [&](int64_t at, std::uint64_t word) {
    word = (word ^ (static_cast<std::uint64_t>(at) * odd)) * odd;
    out.add((word ^ (word >> 32U)) * odd);
  });
}

}  // namespace checks

/// Runs one thread's share of a check. `memory` translates the addresses in a `DataBuffer` table.
template <class Addresses>
NOCK_HOST_DEVICE CheckResult run_check(const Check check, Stride stride, Addresses memory) {
  CheckResult out;
  const auto each = [&](const auto& visit) {
    for (int64_t i = check.begin + stride.first; i < check.end; i += stride.step) visit(i);
  };
  switch (check.kind) {
    case CheckKind::valid_count:
      each([&](int64_t i) { checks::valid_count(check, i, out); });
      break;
    case CheckKind::offsets: each([&](int64_t i) { checks::offsets(check, i, out); }); break;
    case CheckKind::text: checks::text(check, stride, out); break;
    case CheckKind::list_views: each([&](int64_t i) { checks::list_view(check, i, out); }); break;
    case CheckKind::views: each([&](int64_t i) { checks::view(check, i, out, memory); }); break;
    case CheckKind::type_ids: each([&](int64_t i) { checks::type_id(check, i, out); }); break;
    case CheckKind::run_ends: each([&](int64_t i) { checks::run_end(check, i, out); }); break;
    case CheckKind::pattern: checks::pattern(check, stride, out); break;
    case CheckKind::checksum: checks::checksum(check, stride, out); break;
    case CheckKind::codes:
      if (check.width == 1) checks::codes<std::uint8_t>(check, stride, out);
      if (check.width == 2) checks::codes<std::uint16_t>(check, stride, out);
      if (check.width == 4) checks::codes<std::uint32_t>(check, stride, out);
      if (check.width == 8) checks::codes<std::uint64_t>(check, stride, out);
      break;
  }
  return out;
}

template <class Block>
NOCK_HOST_DEVICE void run_block(const CheckArgs& args, Block& block) {
  const auto memory = block.memory();
  Check check = block.fetch(args.checks + block.index());
  const bool reads_bytes = check.kind == CheckKind::pattern || check.kind == CheckKind::checksum;
  check.validity = memory.readable(check.validity);
  check.values = memory.readable(check.values, reads_bytes ? check.end : 0);
  check.second = memory.readable(check.second);
  check.table = memory.readable(check.table);
  const CheckResult all =
      block.reduce([&](Stride stride) { return run_check(check, stride, memory); },
                   [](CheckResult left, const CheckResult& right) {
                     left.merge(right);
                     return left;
                   });
  if (block.is_leader()) *memory.writable(args.results + block.index(), 1) = all;
}

}  // namespace nock::detail
