#pragma once

#include "stream/chunk_source.hpp"

namespace nock::detail {

/// Is the producer of an async stream, on this thread. Releases the handler whatever happens.
void serve_async(ChunkSourcePtr source, ArrowAsyncDeviceStreamHandler& handler,
                 const ExportOptions& options, Patience patience) noexcept;

}  // namespace nock::detail
