#include "transfer/route.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "memory/checked/checker.hpp"

namespace nock::detail {

namespace {

/// Says why `from` cannot write to `to`, or returns an empty string if it can.
std::string obstacle_to_peer_copy(const ResolvedDevice& from, const ResolvedDevice& to) {
  if (from.space != Space::device || to.space != Space::device ||
      !from.backend->has_peer(*to.backend)) {
    return str_cat(from.backend->name(), " cannot write to the memory of ", to.device.name());
  }
  // Access to a peer does not cover memory that was mapped by hand, or by another pool.
  if (mode_on(*to.backend) == memcheck::Mode::guard) return "guard mode hides memory from peers";
  return Pool::of(*to.backend, to.space).has_allocator() ? "an allocator may hide memory from peers"
                                                         : "";
}

CopyRoute through_host(const ResolvedDevice& to, bool downloads_first) {
  CopyRoute route = CopyRoute::between(ResolvedDevice::cpu(), to);
  route.gathers_on_host = true;
  route.downloads_first = downloads_first;
  return route;
}

}  // namespace

CopyRoute CopyRoute::between(const ResolvedDevice& from, const ResolvedDevice& to) {
  using enum Method;
  if (is_host(from.space) && is_host(to.space)) return {on_host, from, to};
  if (from.backend && from.backend == to.backend) return {on_device, from, to};
  if (is_host(from.space)) return {staged_upload, from, to};
  if (to.is_cpu()) return {from.backend ? staged_download : callbacks, from, to};
  if (!from.backend || !to.backend) return through_host(to, true);
  std::string obstacle = obstacle_to_peer_copy(from, to);
  if (obstacle.empty()) return {to_peer, from, to};
  CopyRoute route = through_host(to, true);
  route.why_not_peers = std::move(obstacle);
  return route;
}

CopyRoute CopyRoute::choose(std::span<const DeviceArray* const> chunks, const ResolvedDevice& to) {
  if (chunks.empty()) return between(ResolvedDevice::cpu(), to);
  const ResolvedDevice& from = chunks.front()->location;
  const auto is_with_first = [&](const DeviceArray* chunk) { return chunk->location == from; };
  // Callbacks read one chunk at a time.
  if (chunks.size() == 1 || (from.backend && std::ranges::all_of(chunks, is_with_first)))
    return between(from, to);
  const auto is_on_device = [](const DeviceArray* chunk) {
    return !is_host(chunk->location.space);
  };
  return through_host(to, std::ranges::any_of(chunks, is_on_device));
}

CopyRoute CopyRoute::for_bytes(const ResolvedDevice& from, const ResolvedDevice& to) {
  using enum Method;
  if (from.is_cpu()) return {to.is_cpu() ? on_host : staged_upload, from, to};
  return {to.is_cpu() ? staged_download : on_device, from, to};
}

Route CopyRoute::reported() const noexcept {
  if (downloads_first) return to.is_cpu() ? Route::download : Route::copy_through_host;
  if (method == Method::to_peer) return Route::peer_copy;
  if (is_host(from.space) == is_host(to.space)) return Route::copy_on_device;
  return is_host(from.space) ? Route::upload : Route::download;
}

}  // namespace nock::detail
