/// The hash table of a vocabulary, which the host builds and kernels search.
#pragma once

#include "kernels/encode.hpp"
#include "types/hash.hpp"

namespace nock::detail {

/// One value, in the form that is hashed and compared.
struct Key {
  /// An unsigned integer above the range of int64 has this length, to differ from a negative one.
  static constexpr int64_t above_int64 = -2;
  static constexpr int64_t out_of_bounds = -1;

  /// Returns a row's key. `source` must be readable.
  template <class Addresses>
  NOCK_HOST_DEVICE static Key of(ValueKind kind, RowForm form, const RowSource& source, int64_t row,
                                 Addresses memory) {
    if (kind != ValueKind::bytes) {
      const bool is_signed = kind == ValueKind::signed_integer;
      const int64_t value =
          load_integer(source.values, source.first + row, source.width, is_signed);
      return {static_cast<std::uint64_t>(value), value < 0 && !is_signed ? above_int64 : 8,
              nullptr};
    }
    const auto [start, length] = range_of(form, source, row);
    if (length <= 0) return {0, larger(length, out_of_bounds), nullptr};
    const std::byte* bytes = memory.readable(numbered_address(source.elements + start), length);
    return {length <= 8 ? load_bytes(bytes, length) : 0, length, bytes};
  }

  [[nodiscard]] NOCK_HOST_DEVICE bool is_long() const { return length > 8; }
  [[nodiscard]] NOCK_HOST_DEVICE std::uint32_t murmur3(std::uint32_t seed) const {
    return length == 8 || length == above_int64 ? Murmur3::of(word, seed)
                                                : Murmur3::of(bytes, length, seed);
  }

  /// Holds an integer, or the bytes of a value that is not long.
  std::uint64_t word;
  int64_t length;
  const std::byte* bytes;
};

/// A short value lies in its slot, so that one load finds its code.
struct alignas(16) VocabularySlot {
  static constexpr std::int32_t empty = -1;

  /// For a long value, the high half is its hash, and the low half its position in 8-byte words.
  std::uint64_t word = 0;
  std::int32_t length = 0;
  std::int32_t code = empty;
};

struct FoundSlot {
  int64_t index;
  std::int32_t code;
  /// What the key's slot has in `word`, apart from a long value's position.
  std::uint64_t word;
};

/// Returns the key's slot, or the empty one where it belongs. `count` is a power of two, and some
/// slot is empty.
NOCK_HOST_DEVICE FoundSlot find_slot(const Key& key, const VocabularySlot* slots, int64_t count,
                                     const std::byte* long_values) {
  const std::uint64_t word = key.is_long() ? std::uint64_t{key.murmur3(0)} << 32U : key.word;
  const auto has_key = [&](const VocabularySlot& slot) {
    if (slot.length != key.length) return false;
    if (!key.is_long()) return slot.word == word;
    if ((slot.word ^ word) >> 32U != 0) return false;
    const std::byte* own = long_values + (8 * (slot.word - word));
    for (int64_t at = 0; at < key.length; at += 8) {
      const int64_t bytes = smaller(8, key.length - at);
      if (load_bytes(own + at, bytes) != load_bytes(key.bytes + at, bytes)) return false;
    }
    return true;
  };
  const auto mask = static_cast<std::uint64_t>(count - 1);
  for (std::uint64_t index = mix_bits(word + static_cast<std::uint64_t>(key.length));; ++index) {
    const VocabularySlot slot = slots[index & mask];
    if (slot.code == VocabularySlot::empty || has_key(slot))
      return {static_cast<int64_t>(index & mask), slot.code, word};
  }
}

}  // namespace nock::detail
