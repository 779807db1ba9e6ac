/// The body of the kernel that turns values into codes.
#pragma once

#include "kernels/pack_flags.hpp"
#include "kernels/vocabulary_slots.hpp"

namespace nock::detail {

namespace encodes {

inline constexpr int64_t null_code = -1;
inline constexpr int64_t bad_row = -2;

/// Returns the code, `null_code` or `bad_row`. The lookup must be readable.
NOCK_HOST_DEVICE int64_t code_of(const Key& key, const Lookup& lookup) {
  if (key.length == Key::out_of_bounds) return bad_row;
  if (lookup.kind == LookupKind::hash)
    return key.murmur3(lookup.seed) % static_cast<std::uint32_t>(lookup.size);
  if (lookup.kind == LookupKind::position) {
    const auto position = static_cast<int64_t>(key.word);
    if (position < 0 || position >= lookup.size) return bad_row;
    if (lookup.validity && !load_bit(lookup.validity, position)) return lookup.unknown;
    return load<std::int32_t>(lookup.table, position);
  }
  const auto* slots = reinterpret_cast<const VocabularySlot*>(lookup.table);
  const std::int32_t code =
      find_slot(key, slots, lookup.size, reinterpret_cast<const std::byte*>(slots + lookup.size))
          .code;
  return code == VocabularySlot::empty ? lookup.unknown : code;
}

}  // namespace encodes

template <class Block>
NOCK_HOST_DEVICE void run_block(const EncodeArgs& args, Block& block) {
  const auto memory = block.memory();
  const TaskTile own = *memory.readable(args.tiles + block.index(), 1);
  EncodeTask task = *memory.readable(args.tasks + own.task, 1);
  task.source = task.source.readable(memory);
  task.lookup.table = memory.readable(task.lookup.table);
  task.lookup.validity = memory.readable(task.lookup.validity);
  const int64_t first = own.tile * EncodeArgs::tile_rows;
  const int64_t rows = smaller(EncodeArgs::tile_rows, task.rows - first);
  std::int32_t* codes = memory.writable(task.codes + first, rows);
  const auto encode = [&](Stride stride) {
    int64_t least = 0;
    for (int64_t i = stride.first; i < rows; i += stride.step) {
      int64_t code = encodes::null_code;
      if (task.kind != ValueKind::null && task.source.is_valid(first + i)) {
        code = encodes::code_of(Key::of(task.kind, task.form, task.source, first + i, memory),
                                task.lookup);
      }
      codes[i] = static_cast<std::int32_t>(larger(code, 0));
      block.shared()[i] = static_cast<std::byte>(code >= 0 ? 1 : 0);
      least = smaller(least, code);
    }
    return least;
  };
  const int64_t least = block.reduce(encode, [](int64_t a, int64_t b) { return smaller(a, b); });
  const int64_t valid = task.validity ? pack_flags(block, rows, task.validity, first) : rows;
  if (block.is_leader())
    *memory.writable(args.results + block.index(), 1) = least == encodes::bad_row ? -1 : valid;
}

}  // namespace nock::detail
