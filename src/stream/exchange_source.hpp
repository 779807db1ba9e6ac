/// Moves a stream's chunks to a destination, one at a time.
#pragma once

#include "stream/chunk_source.hpp"

namespace nock::detail {

/// Returns a source that applies `view_or_copy` to each chunk of `source` as it is read.
ChunkSourcePtr view_or_copy_each(ChunkSourcePtr source, const Destination& destination,
                                 const StreamRef& stream, const Options& options);

}  // namespace nock::detail
