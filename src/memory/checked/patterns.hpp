/// Writes and checks byte patterns on the memory's own device, with one kernel for any number of
/// byte ranges.
#pragma once

#include <span>
#include <vector>

#include "kernels/check.hpp"
#include "memory/submission.hpp"

namespace nock::detail {

struct ByteRange {
  std::byte* begin;
  int64_t bytes;
  /// The value that each byte should have. Without one, a `PatternCheck` computes a checksum.
  std::optional<std::uint8_t> pattern;
  /// Keeps the memory alive if an error cuts the work short.
  AllocationPtr owner;
};

/// `await_uncounted` and `fill` block the host, and no receipt counts those waits.
void await_uncounted(const EventPtr& event);
void fill(Backend& backend, std::span<const ByteRange> ranges);

/// One launch that compares byte ranges with their patterns or takes their checksums.
class PatternCheck {
 public:
  /// Queues the check. At least one byte range must not be empty.
  PatternCheck(const BoundStream& stream, std::span<const ByteRange> ranges);

  [[nodiscard]] const EventPtr& event() const noexcept { return event_; }
  [[nodiscard]] bool is_done() const { return !event_ || event_->done(); }

  /// Returns a range's first changed byte and the number changed, or its checksum as `count`. The
  /// event must be done.
  [[nodiscard]] CheckResult result(std::size_t range) const noexcept;

 private:
  Submission work_;
  /// Holds the index at which each byte range's part of `results_` ends.
  std::vector<std::size_t> ends_;
  std::span<CheckResult> results_;
  EventPtr event_;
};

}  // namespace nock::detail
