#pragma once

#include "load/loader_state.hpp"
#include "stream/chunk_source.hpp"

namespace nock::detail {

/// One pass. A reading thread cuts the source, a feeding thread copies the cuts, and the consumer's
/// thread alone collects what the consumer has released.
ChunkSourcePtr start_pass(const LoaderState& state, ChunkSourcePtr source, std::uint64_t epoch,
                          const Loader::Executor& reading);

}  // namespace nock::detail
