/// Copies between typed spans, after checking that each is the memory that it claims to be.
#include <cstring>

#include "base/strings.hpp"
#include "device/resolved_device.hpp"
#include "memory/checked/checker.hpp"
#include "nock/copy.hpp"
#include "telemetry/counters.hpp"
#include "transfer/staging.hpp"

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

/// Checks the span against its allocation. Returns the backend that can reach it, or null for
/// ordinary host memory.
Backend* checked_owner(RawSpan span, int64_t bytes, const char* side, SourceLine where) {
  if (span.kind == Space::pageable) return nullptr;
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
  return found.owner;
}

/// Copies when one side is ordinary host memory. The staging ring must not wait for a user's
/// stream, so the host does.
void copy_staged(std::byte* to, const std::byte* from, int64_t bytes, bool is_upload,
                 const BoundStream& stream) {
  HostWait wait{"the stream of a copy"};
  stream.record()->synchronize(wait);
  if (!is_upload) return download_bytes(to, from, bytes, nullptr, *stream.backend, wait);
  const CopyOp op{.source = from, .size = bytes};
  const BlockPtr target = std::make_shared<Block>(nullptr, to);
  stream.wait(upload({&op, 1}, {{&bytes, 1}, {&target, 1}}, *stream.backend));
}

}  // namespace

void copy_elements(RawSpan to, RawSpan from, std::size_t width, const StreamRef& stream,
                   SourceLine where) {
  if (to.count != from.count) {
    throw InvalidArgument{
        str_cat("cannot copy ", from.count, " elements to ", to.count, "; take a subspan"), 0,
        where};
  }
  if (to.count > max_bytes / width) {
    throw InvalidArgument{str_cat("no memory holds ", to.count, " elements"), 0, where};
  }
  const auto bytes = static_cast<int64_t>(to.count * width);
  if (bytes == 0) return;
  auto* target = static_cast<std::byte*>(const_cast<void*>(to.data));
  const auto* source = static_cast<const std::byte*>(from.data);
  if (const std::less<> below; below(source, target + bytes) && below(target, source + bytes)) {
    throw InvalidArgument{"the two sides of a copy overlap", 0, where};
  }
  Backend* writer = checked_owner(to, bytes, "destination", where);
  Backend* reader = checked_owner(from, bytes, "source", where);
  Backend* backend = writer && (to.kind == Space::device || !reader || from.kind != Space::device)
                         ? writer
                         : reader;
  if (!backend) {
    std::memcpy(target, source, to.count * width);
  } else {
    const BoundStream bound =
        BoundStream::after(nullptr, *backend, stream.named() ? stream : StreamRef{nullptr});
    if (writer && reader) {
      backend->copy(target, source, bytes, bound.handle);
    } else {
      copy_staged(target, source, bytes, !reader, bound);
    }
    if (!stream.named()) synchronize(bound.record(), "a copy to finish");
  }
  count_copy(from.kind, to.kind, bytes);
}

}  // namespace nock::detail
