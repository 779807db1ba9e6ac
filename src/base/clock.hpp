/// The clock that timeouts use, and the pause of a spinning thread.
#pragma once

#include <chrono>

namespace nock::detail {

using Clock = std::chrono::steady_clock;

inline void cpu_relax() noexcept {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

}  // namespace nock::detail
