/// Throws the error for a malformed array.
#pragma once

#include "base/strings.hpp"
#include "nock/error.hpp"
#include "types/field.hpp"

namespace nock::detail {

/// A `Path` together with the source line that passed it, for the error to cite.
struct ErrorSite {
  // NOLINTNEXTLINE(*-explicit-constructor)
  ErrorSite(const Path& path, SourceLine where = SourceLine::here()) : path(path), where(where) {}

  const Path& path;
  SourceLine where;
};

/// Throws `InvalidArray`, naming the column and what is wrong with it.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void invalid(const ErrorSite& site,
                                                    const Parts&... problem) {
  throw InvalidArray{str_cat(site.path.describe(), ": ", problem...), 0, site.where};
}

}  // namespace nock::detail
