/// Applies `Release::stream`, the promise that consumers use only one stream.
#pragma once

#include "array/device_array.hpp"

namespace nock::detail {

/// Throws unless the stream suits `Release::stream`, which uses it long after the call, perhaps
/// from another thread.
void check_release_stream(const StreamRef& stream, const ResolvedDevice& location);

/// Returns what is left of the promise `confined_to` in the result of a call that names `stream`.
/// Another stream suggests a consumer there, and so ends the promise.
StreamRef promise_after(const StreamRef& confined_to, const StreamRef& stream) noexcept;

/// Returns the same data, for consumers that use only `stream`. An unnamed stream promises nothing.
DeviceArrayPtr confined(DeviceArrayPtr data, const StreamRef& stream);

/// Has the producers of this data get it back without a further call to nock.
void return_promptly(const DeviceArray& data);

}  // namespace nock::detail
