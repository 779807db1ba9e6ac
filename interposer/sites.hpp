/// Says where in the program a call to the driver was made.
#pragma once

#include "call.hpp"
#include "memory/checked/call_site.hpp"

namespace nock::run {

/// The file that an address was loaded from, and the address in that file's own terms.
struct CodeAddress {
  std::string path;
  Word offset = 0;
};
CodeAddress locate_code(const void* address);

/// Returns whether one of NVIDIA's libraries made the call. They check their own results.
bool is_from_library(const Call& call);

/// Returns the Python line of a call, or else its stack. It may wait for the GIL, so the caller
/// must not hold the session's lock.
detail::CallSite site_of(const Call& call);

}  // namespace nock::run
