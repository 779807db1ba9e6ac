#pragma once

#include <span>

#include "exchange/chunk_source.hpp"
#include "nock/device.hpp"

namespace nock::detail {

/// Brings chunks of one type to their destination as one, copying only if it must.
Delivery deliver(std::span<const StoredPtr> chunks, const Destination& destination,
                 const StreamRef& stream, const Options& options);

}  // namespace nock::detail
