/// The producer's side of Arrow's async device stream.
#pragma once

#include "stream/chunk_source.hpp"

namespace nock::detail {

/// Sends `source` to `handler`, on this thread. Releases the handler whatever happens.
void serve_async(ChunkSourcePtr source, ArrowAsyncDeviceStreamHandler& handler,
                 const ExportOptions& options, Patience patience) noexcept;

}  // namespace nock::detail
