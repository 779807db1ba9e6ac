/// Writing and reading patterns where the memory lies, with one kernel for any number of ranges.
#pragma once

#include <span>
#include <vector>

#include "kernels/check.hpp"
#include "memory/submission.hpp"

namespace nock::detail {

struct ByteRange {
  std::byte* begin;
  int64_t bytes;
  /// What each byte is to be. For a scan, no value asks for a checksum.
  std::optional<std::uint8_t> pattern;
  /// Keeps the memory, should the work be cut short.
  AllocationPtr owner;
};

/// These two block the host, which no receipt counts.
void await_uncounted(const EventPtr& event);
void fill(Backend& backend, std::span<const ByteRange> ranges);

class PatternCheck {
 public:
  /// Queues the reading. At least one stretch must have bytes.
  PatternCheck(const BoundStream& bound, std::span<const ByteRange> ranges);

  [[nodiscard]] const EventPtr& event() const noexcept { return event_; }
  [[nodiscard]] bool is_done() const { return !event_ || event_->done(); }

  /// Once the fence is done: the first changed byte and their count, or the checksum as `count`.
  [[nodiscard]] CheckResult result(std::size_t range) const noexcept;

 private:
  Submission work_;
  /// Each stretch's part of `results_` ends here.
  std::vector<std::size_t> ends_;
  std::span<CheckResult> results_;
  EventPtr event_;
};

}  // namespace nock::detail
