/// One checked buffer: its layout, the bytes that it should hold, and the report if it does not.
#pragma once

#include <string>

#include "memory/checked/call_site.hpp"
#include "memory/checked/patterns.hpp"
#include "nock/memcheck.hpp"

namespace nock::detail {

/// As floats, fresh memory reads as NaN and freed memory as hugely negative.
inline constexpr std::uint8_t fresh_byte = 0xff;
inline constexpr std::uint8_t freed_byte = 0xfd;
inline constexpr std::uint8_t canary_byte = 0xcb;

struct BufferRequest {
  /// The name as it should appear in a sentence, including any quotes.
  std::string name;
  int64_t bytes = 0;
  int64_t alignment = 1;
  /// True for a batch's buffer, which is written once, padding included, and then only read.
  bool is_read_only = false;
  /// True if it stands in for a vendor's own allocation. Its contents are then not poisoned, and
  /// without guard pages it starts an allocation of its own, as a handle for another process needs.
  bool is_foreign = false;
};

/// What an inspection found in one part of a buffer.
struct Damage {
  /// The fault's name, such as "overrun".
  std::string fault;
  std::string detail;
};

struct CheckedBuffer {
  enum class State : std::uint8_t {
    live,
    released,  ///< No work uses it any more, and it awaits a last inspection.
    freed,     ///< It has been poisoned or unmapped.
  };
  enum class Part : std::uint8_t { before, after, contents, poison };

  /// Allocates the memory. The caller must then fill the byte ranges that `fresh` returns.
  CheckedBuffer(memcheck::Mode mode, Backend& backend, Space space, BufferRequest request,
                CallSite site);

  [[nodiscard]] std::array<ByteRange, 3> fresh() const;
  /// Returns the byte range of a part, which is empty if there is nothing to inspect there now.
  [[nodiscard]] ByteRange range(Part part) const;
  /// Returns the damage that `result` shows, if there is any.
  [[nodiscard]] std::optional<Damage> damage(Part part, const CheckResult& result) const;
  /// Returns text such as "'x' of 8 bytes on cuda:0, allocated at a.cu:1, freed at a.cu:2".
  [[nodiscard]] std::string describe(std::uint64_t at_launch = UINT64_MAX) const;
  [[nodiscard]] bool contains(const void* address) const noexcept;

  BufferRequest request;
  Backend* backend;
  CallSite allocated_at;
  CallSite freed_at;
  State state = State::live;
  /// The block that holds the buffer, or null once the memory has been given back.
  BlockPtr backing;
  /// Keeps a guarded buffer's addresses reserved. It is null for any other buffer.
  std::shared_ptr<const void> addresses;
  /// False under the sanitizer, which must see fresh memory as uninitialised.
  bool has_patterns;
  std::byte* data = nullptr;
  const std::byte* reader_data = nullptr;
  /// The number of canary bytes on each side.
  int64_t before = 0;
  int64_t after = 0;

  /// Holds the checksum of a shared buffer. It is null while the buffer is being written.
  std::shared_ptr<const PatternCheck> seal;
  std::size_t seal_index = 0;
  /// Changes with the state and the seal, so that an inspection can tell that its copy is stale.
  std::uint64_t version = 0;
  /// Has a bit for each `Part` whose damage has been reported.
  unsigned reported = 0;
};

}  // namespace nock::detail
