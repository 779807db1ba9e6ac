/// Handles copies and fills, and refuses those that leave their buffer or touch a freed one.
#include "base/strings.hpp"
#include "handlers.hpp"
#include "session.hpp"
#include "sites.hpp"

namespace nock::run {
namespace {

/// The bytes that a call touches, from `offset` bytes after an address of the program's on.
struct Access {
  const char* verb;
  Word address;
  Word bytes;
  Word offset = 0;
};

void check(Call& call, std::initializer_list<Access> accesses) {
  for (const auto& [verb, address, bytes, offset] : accesses) {
    if (bytes == 0 || !Session::has_started()) continue;
    Finding finding;
    BufferPtr buffer;
    {
      const Session::Locked session;
      buffer = session->near(address);
      // A copy that starts just before a buffer is known by its last byte.
      if (!buffer) buffer = session->near(address + offset + bytes - 1);
      if (!buffer) continue;
      const Word first = address - reinterpret_cast<Word>(buffer->data) + offset;
      const Word size = buffer->request.bytes;
      const bool is_stale = buffer->is_freed() && !buffer->is_in_graph;
      if (!is_stale && first <= size && bytes <= size - first) continue;
      const auto start = static_cast<std::int64_t>(first);
      const char* outside = start < 0 ? "copy before a buffer's start" : "copy past a buffer's end";
      finding = {.what = is_stale ? "use after free" : outside,
                 .detail = detail::str_cat(call.entry().name, " would ", verb, " ", bytes,
                                           " bytes from offset ", start),
                 .subject = buffer->subject()};
    }
    call.answer(CUDA_ERROR_INVALID_VALUE);
    finding.place = site_of(call);
    const Session::Locked session;
    return report(finding);
  }
}

/// Returns the bytes from the first of a block's rows to the end of its last.
Word extent(Word width, Word height, Word pitch, Word depth = 1, Word layer_bytes = 0) noexcept {
  if (width == 0 || height == 0 || depth == 0) return 0;
  return ((depth - 1) * layer_bytes) + ((height - 1) * pitch) + width;
}

Word device_address(CUmemorytype type, CUdeviceptr address) noexcept {
  return type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_UNIFIED ? address : 0;
}

void check_block(Call& call, const CUDA_MEMCPY3D& it) {
  const Word to_layer = it.dstPitch * it.dstHeight;
  const Word from_layer = it.srcPitch * it.srcHeight;
  check(call, {{"write", device_address(it.dstMemoryType, it.dstDevice),
                extent(it.WidthInBytes, it.Height, it.dstPitch, it.Depth, to_layer),
                (it.dstZ * to_layer) + (it.dstY * it.dstPitch) + it.dstXInBytes},
               {"read", device_address(it.srcMemoryType, it.srcDevice),
                extent(it.WidthInBytes, it.Height, it.srcPitch, it.Depth, from_layer),
                (it.srcZ * from_layer) + (it.srcY * it.srcPitch) + it.srcXInBytes}});
}

}  // namespace

void check_copy(Call& call) {
  const auto bytes = call.argument<Word>(2);
  check(call, {{"write", call.argument<Word>(0), bytes}, {"read", call.argument<Word>(1), bytes}});
}

void check_peer_copy(Call& call) {
  const auto bytes = call.argument<Word>(4);
  check(call, {{"write", call.argument<Word>(0), bytes}, {"read", call.argument<Word>(2), bytes}});
}

void check_2d_copy(Call& call) {
  const auto* it = call.argument<const CUDA_MEMCPY2D*>(0);
  if (!it) return;
  check(call, {{"write", device_address(it->dstMemoryType, it->dstDevice),
                extent(it->WidthInBytes, it->Height, it->dstPitch),
                (it->dstY * it->dstPitch) + it->dstXInBytes},
               {"read", device_address(it->srcMemoryType, it->srcDevice),
                extent(it->WidthInBytes, it->Height, it->srcPitch),
                (it->srcY * it->srcPitch) + it->srcXInBytes}});
}

void check_3d_copy(Call& call) {
  if (const auto* block = call.argument<const CUDA_MEMCPY3D*>(0)) check_block(call, *block);
}

void check_fill(Call& call) {
  const std::string_view name = call.entry().name;
  const auto has = [&](const char* part) { return name.find(part) != std::string_view::npos; };
  const Word element = has("D32") ? 4 : has("D16") ? 2 : 1;
  const Word bytes = has("D2D") ? extent(element * call.argument<Word>(3), call.argument<Word>(4),
                                         call.argument<Word>(1))
                                : element * call.argument<Word>(2);
  check(call, {{"write", call.argument<Word>(0), bytes}});
}

}  // namespace nock::run
