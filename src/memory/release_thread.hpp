/// The thread that returns producers' memory under `Release::stream`, between calls to nock.
#pragma once

#include "nock/memory.hpp"  // IWYU pragma: export

namespace nock::detail {

/// Makes the thread collect until no quarantine holds a prompt import. It makes no vendor call.
void wake_release_thread() noexcept;

}  // namespace nock::detail
