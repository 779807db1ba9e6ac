/// Records call sites for checked mode's reports.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "nock/error.hpp"

namespace nock::detail {

/// Where a program allocated or freed something: a line if that is known, or else the stack.
class CallSite {
 public:
  CallSite() = default;
  static CallSite here(SourceLine where);
  static CallSite at(std::string line) noexcept {
    CallSite site;
    site.line_ = std::move(line);
    return site;
  }

  [[nodiscard]] bool is_known() const noexcept { return !line_.empty() || frames_[0]; }
  [[nodiscard]] std::string describe() const;
  /// Returns the line, which is empty if only the stack is known.
  [[nodiscard]] const std::string& line() const noexcept { return line_; }
  /// Returns the stack's return addresses, innermost first, followed by nulls.
  [[nodiscard]] std::span<void* const> frames() const noexcept { return frames_; }
  [[nodiscard]] bool precedes_launch(std::uint64_t number) const noexcept {
    return is_known() && launches_ < number;
  }

 private:
  std::string line_;
  std::uint64_t launches_ = 0;
  std::array<void*, 24> frames_{};
};

/// Returns whether an interpreter has installed a site hook.
bool is_interpreted() noexcept;

}  // namespace nock::detail
