/// The threads of a loader.
#pragma once

#include "load/loader_state.hpp"
#include "stream/chunk_source.hpp"

namespace nock::detail {

/// Starts one pass over `source`. A reading thread makes host batches, an uploading thread copies
/// them, and the consumer's thread alone collects what the consumer has released.
ChunkSourcePtr start_pass(const LoaderState& state, ChunkSourcePtr source, std::uint64_t epoch,
                          const Loader::Executor& reading);

}  // namespace nock::detail
