#include "exchange/stream_release.hpp"

namespace nock::detail {

void check_release_stream(const StreamRef& stream, const ResolvedDevice& location) {
  if (!stream.named()) {
    throw InvalidArgument{
        "a release that follows one stream needs that stream to be named; pass it as the stream "
        "argument"};
  }
  constexpr std::uintptr_t per_thread_stream = 2;
  if (reinterpret_cast<std::uintptr_t>(stream.native()) == per_thread_stream)
    throw InvalidArgument{"a release can follow any stream, but not the per-thread one"};
  if (!location.is_cpu()) BoundStream::after(nullptr, location.require_backend(), stream);
}

StreamRef promise_after(const StreamRef& confined_to, const StreamRef& stream) noexcept {
  return !stream.named() || is_same(stream, confined_to) ? confined_to : StreamRef{};
}

DeviceArrayPtr confined(DeviceArrayPtr data, const StreamRef& stream) {
  if (data->location.is_cpu() || is_same(data->confined_to, stream)) return data;
  const auto copy = std::make_shared<DeviceArray>(*data);
  copy->confined_to = stream;
  return copy;
}

void return_promptly(const DeviceArray& data) {
  for_each_buffer(data.array, [](const Buffer& buffer) {
    if (buffer.owner) buffer.owner->return_promptly();
  });
}

}  // namespace nock::detail
