/// `CopyNotes` collects what a receipt says, and keeps that short however many columns there are.
#pragma once

#include <string>

#include "base/strings.hpp"
#include "types/field.hpp"

namespace nock::detail {

class CopyNotes {
 public:
  void add(const Path& path, std::string_view what) {
    if (++count_ <= most) text_ += str_cat(text_.empty() ? "" : "; ", path.describe(), " ", what);
  }
  [[nodiscard]] bool empty() const noexcept { return count_ == 0; }
  [[nodiscard]] std::string text() const {
    return count_ <= most ? text_ : str_cat(text_, "; and ", count_ - most, " more");
  }

 private:
  static constexpr int64_t most = 8;

  std::string text_;
  int64_t count_ = 0;
};

}  // namespace nock::detail
