#include "layout/field.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "nock/error.hpp"

namespace nock::detail {
namespace {

bool agree(const Field& left, const Field& right, bool names_too) noexcept {
  if (&left == &right) return true;
  if (left.format != right.format || !left.dictionary != !right.dictionary) return false;
  if (left.dictionary && !agree(*left.dictionary, *right.dictionary, names_too)) return false;
  return std::ranges::equal(left.children, right.children, [&](const Field& a, const Field& b) {
    return (!names_too || a.name == b.name) && agree(a, b, names_too);
  });
}

std::string dotted(const Path& path) {
  if (!path.parent) return std::string{path.name};
  const std::string above = dotted(*path.parent);
  const std::string own = path.name.empty() ? text("#", path.index) : std::string{path.name};
  return above.empty() ? own : above + "." + own;
}

}  // namespace

void Field::set_format(std::string_view new_format) {
  if (!parse_format(new_format, layout)) {
    throw InvalidArgument{text(quote(new_format), " is not an Arrow format string")};
  }
  format = new_format;
}

bool same_formats(const Field& left, const Field& right) noexcept {
  return agree(left, right, false);
}

bool same_type(const Field& left, const Field& right) noexcept { return agree(left, right, true); }

std::string Path::describe() const {
  const std::string full = dotted(*this);
  return full.empty() ? "the root array" : "column " + quote(full);
}

}  // namespace nock::detail
