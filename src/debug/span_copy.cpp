/// Copies between typed spans, after checking that each is the memory that it claims to be.
#include "base/strings.hpp"
#include "device/resolved_device.hpp"
#include "memory/checked/checker.hpp"
#include "nock/copy.hpp"
#include "transfer/copy_bytes.hpp"

namespace nock::detail {
namespace {

/// Asks every backend about `address`, since a span does not say which device it is on.
PointerAttributes locate_anywhere(const void* address) {
  for (Backend* backend = Backend::first(); backend; backend = backend->next()) {
    if (backend->is_gone()) continue;
    if (const PointerAttributes found = backend->locate(address); found.owner) return found;
  }
  return ResolvedDevice::of(Device::best()).backend->locate(address);
}

/// Returns where the span lies. Throws unless it is the kind of memory that it claims, and long
/// enough.
ResolvedDevice checked_location(RawSpan span, int64_t bytes, const char* side, SourceLine where) {
  if (span.kind == Space::pageable) return ResolvedDevice::cpu();
  const PointerAttributes found = locate_anywhere(span.data);
  const auto refuse = [&](const auto&... why) {
    throw InvalidArgument{str_cat("the ", side, " of a copy, at ", address_text(span.data), ", ",
                                  why..., describe_buffers(std::array{span.data})),
                          0, where};
  };
  if (!can_stand_for(found.space, span.kind)) {
    refuse("should be ", space_name(span.kind), " memory, but is ",
           found.owner ? space_name(found.space) : "ordinary host memory or has been freed");
  }
  if (const int64_t left = found.end - static_cast<const std::byte*>(span.data); bytes > left) {
    refuse("needs ", size_text(bytes), ", but its allocation ends after ", left);
  }
  return {found.owner->device(), found.owner, span.kind};
}

}  // namespace

void copy_elements(RawSpan to, RawSpan from, std::size_t width, const StreamRef& stream,
                   SourceLine where) {
  if (to.count != from.count) {
    throw InvalidArgument{
        str_cat("cannot copy ", from.count, " elements to ", to.count, "; take a subspan"), 0,
        where};
  }
  if (to.count > size_limit / width) {
    throw InvalidArgument{str_cat("no memory holds ", to.count, " elements"), 0, where};
  }
  const auto bytes = static_cast<int64_t>(to.count * width);
  if (bytes == 0) return;
  auto* target = static_cast<std::byte*>(const_cast<void*>(to.data));
  const auto* source = static_cast<const std::byte*>(from.data);
  if (const std::less<> below; below(source, target + bytes) && below(target, source + bytes)) {
    throw InvalidArgument{"the two sides of a copy overlap", 0, where};
  }
  const ResolvedDevice writer = checked_location(to, bytes, "destination", where);
  const ResolvedDevice reader = checked_location(from, bytes, "source", where);
  copy_bytes(target, source, bytes, CopyRoute::for_bytes(reader, writer), stream);
}

}  // namespace nock::detail
