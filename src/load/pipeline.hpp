/// The threads of a loader.
#pragma once

#include "load/loader_state.hpp"
#include "stream/chunk_source.hpp"

namespace nock::detail {

/// Starts one pass over `source`. A `Rebatcher` reads windows, a `WindowUploader` uploads them, and
/// a `Feeder` makes their batches, each on a thread. The consumer's thread alone collects what the
/// consumer has released.
ChunkSourcePtr start_pass(const std::shared_ptr<const LoaderState>& state, ChunkSourcePtr source,
                          std::uint64_t epoch, const Loader::Executor& reading,
                          const PassOptions& chosen = {});

}  // namespace nock::detail
