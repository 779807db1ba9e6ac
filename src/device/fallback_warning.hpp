/// Warns a program that expects a GPU, and gets the CPU.
#pragma once

#include <string>

namespace nock::detail {

/// Gives the warning once in a process. It throws if Python turns warnings into errors.
void warn_of_cpu_fallback(const std::string& reasons);

}  // namespace nock::detail
