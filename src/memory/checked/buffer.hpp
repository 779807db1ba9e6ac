/// One checked buffer: how it is laid out, what its bytes should be, and what to say if not.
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
  /// As it should stand in a sentence, so with any quotes.
  std::string name;
  int64_t bytes = 0;
  int64_t alignment = 1;
  /// Of a batch: it is written once, padding included, and then only read.
  bool is_shared = false;
};

struct CheckedBuffer {
  enum class State : std::uint8_t {
    live,
    released,  ///< No work uses it any more, and it awaits a last inspection.
    freed,     ///< Poisoned or unmapped.
  };
  enum class Part : std::uint8_t { before, after, contents, poison };

  /// Allocates. The caller is to write the `fresh` stretches.
  CheckedBuffer(memcheck::Mode mode, Backend& backend, Space space, BufferRequest request,
                CallSite site);

  [[nodiscard]] std::array<ByteRange, 3> fresh() const;
  /// It has no bytes if there is nothing to inspect there now.
  [[nodiscard]] ByteRange range(Part part) const;
  /// What is wrong, or nothing.
  [[nodiscard]] std::string describe_damage(Part part, const CheckResult& result) const;
  /// "'x' of 8 bytes on cuda:0, allocated at a.cu:1, freed at a.cu:2"
  [[nodiscard]] std::string describe(std::uint64_t at_launch = UINT64_MAX) const;
  [[nodiscard]] bool contains(const void* address) const noexcept;

  BufferRequest request;
  Backend* backend;
  CallSite allocated_at;
  CallSite freed_at;
  State state = State::live;
  /// Null once the memory has gone.
  BlockPtr backing;
  /// Of a guarded buffer.
  std::shared_ptr<const void> addresses;
  /// False under the sanitizer, which must see fresh memory as uninitialised.
  bool has_patterns;
  std::byte* data = nullptr;
  const std::byte* shared_data = nullptr;
  /// The canaries' bytes on either side.
  int64_t before = 0;
  int64_t after = 0;

  /// The checksum of a shared buffer, unless it is being written.
  std::shared_ptr<const PatternCheck> seal;
  std::size_t seal_index = 0;
  /// Changes with the state and the seal, so that an inspection can tell that it was overtaken.
  std::uint64_t version = 0;
  /// A bit for each `Part` that has been reported.
  unsigned reported = 0;
};

}  // namespace nock::detail
