/// Reads the line that the calling thread has reached in its Python program.
#pragma once

#include <string>

namespace nock::run {

/// Returns whether the process has Python 3.10 or later in it.
bool is_python() noexcept;

/// Returns the innermost line outside installed packages and the standard library, or else the
/// innermost of all. The text is empty if the thread runs no Python, or the GIL stays taken.
std::string python_line();

}  // namespace nock::run
