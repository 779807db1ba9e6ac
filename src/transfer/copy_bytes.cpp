#include "transfer/copy_bytes.hpp"

#include <cstring>

#include "telemetry/counters.hpp"
#include "transfer/staging.hpp"

namespace nock::detail {

namespace {

/// Prefers the backend whose own memory takes part, and the destination's if both or neither do.
Backend& moving_backend(const CopyRoute& route) noexcept {
  const bool source_moves =
      route.to.is_cpu() || (route.from.space == Space::device && route.to.space != Space::device);
  return source_moves ? *route.from.backend : *route.to.backend;
}

void copy_on_stream(std::byte* to, const std::byte* from, int64_t bytes, CopyRoute::Method method,
                    const BoundStream& stream) {
  if (method == CopyRoute::Method::on_device)
    return stream.backend->copy(to, from, bytes, stream.handle);
  // The staging ring must not wait for a user's stream, so the host does.
  HostWait wait{"the stream of a copy"};
  stream.record()->synchronize(wait);
  if (method == CopyRoute::Method::staged_download)
    return download_bytes(to, from, bytes, nullptr, *stream.backend, wait);
  const CopyOp op{.source = from, .size = bytes};
  const BlockPtr target = std::make_shared<Block>(nullptr, to);
  stream.wait(upload({&op, 1}, {{&bytes, 1}, {&target, 1}}, *stream.backend));
}

}  // namespace

void copy_bytes(std::byte* to, const std::byte* from, int64_t bytes, const CopyRoute& route,
                const StreamRef& stream) {
  if (route.method == CopyRoute::Method::on_host) {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
  } else {
    const BoundStream bound = BoundStream::after(nullptr, moving_backend(route),
                                                 stream.named() ? stream : StreamRef{nullptr});
    copy_on_stream(to, from, bytes, route.method, bound);
    if (!stream.named()) synchronize(bound.record(), "a copy to finish");
  }
  count_copy(route.from.space, route.to.space, bytes);
}

}  // namespace nock::detail
