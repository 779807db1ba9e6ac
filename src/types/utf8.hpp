/// Validates each byte of UTF-8 against the three before it, so that the work can be parallel.
#pragma once

#include "types/element.hpp"

namespace nock::detail {

/// A sliding window over the last bytes seen, with the newest in the lowest bits.
class Utf8Window {
 public:
  /// Adds a byte. Returns false if it cannot follow the bytes before it.
  NOCK_HOST_DEVICE bool push(unsigned byte) {
    const unsigned before = bytes_ & 0xffU;
    const bool fits = ((byte & 0xc0U) == 0x80) == is_unfinished() && (byte & 0xfeU) != 0xc0 &&
                      byte <= 0xf4 &&
                      // Reject overlong forms, surrogates, and code points past U+10FFFF.
                      (before != 0xe0 || byte >= 0xa0) && (before != 0xed || byte <= 0x9f) &&
                      (before != 0xf0 || byte >= 0x90) && (before != 0xf4 || byte <= 0x8f);
    bytes_ = (bytes_ << 8U) | byte;
    return fits;
  }

  /// Adds eight bytes, lowest first. Returns false if any cannot follow the bytes before it.
  NOCK_HOST_DEVICE bool push_word(std::uint64_t word) {
    if (((word | bytes_) & 0x8080808080808080U) == 0) return true;
    bool fits = true;
    for (unsigned shift = 0; shift < 64; shift += 8) fits &= push((word >> shift) & 0xffU);
    return fits;
  }

  /// Adds bytes `begin` to `end`. Returns false if any cannot follow the bytes before it.
  NOCK_HOST_DEVICE bool push(const std::byte* text, int64_t begin, int64_t end) {
    bool fits = true;
    while (begin < end) {
      if (end - begin >= 8 && reinterpret_cast<std::uintptr_t>(text + begin) % 8 == 0) {
        fits &= push_word(load<std::uint64_t>(text + begin, 0));
        begin += 8;
      } else {
        fits &= push(load<std::uint8_t>(text, begin++));
      }
    }
    return fits;
  }

  /// Adds up to three bytes before `at`, but none before `first`, without checking them.
  NOCK_HOST_DEVICE void look_back(const std::byte* text, int64_t first, int64_t at) {
    for (int64_t back = 3; back > 0; --back) {
      bytes_ = (bytes_ << 8U) | (at - back >= first ? load<std::uint8_t>(text, at - back) : 0U);
    }
  }

  /// Returns whether a character has begun and not ended.
  [[nodiscard]] NOCK_HOST_DEVICE bool is_unfinished() const {
    return (bytes_ & 0xc0U) == 0xc0 || (bytes_ & 0xe000U) == 0xe000 ||
           (bytes_ & 0xf00000U) == 0xf00000;
  }

 private:
  std::uint32_t bytes_ = 0;
};

NOCK_HOST_DEVICE bool is_utf8(const std::byte* text, int64_t size) {
  Utf8Window window;
  return window.push(text, 0, size) && !window.is_unfinished();
}

}  // namespace nock::detail
