#include "compute/output_buffers.hpp"

#include "base/strings.hpp"
#include "kernels/row_source.hpp"
#include "memory/checked/checker.hpp"

namespace nock::detail {

void OutputBuffers::request(Buffer& buffer, int64_t bytes, const Path& path) {
  if (bytes == 0) return;
  if (bytes > size_limit) {
    throw OutOfMemory{str_cat("cannot allocate more than ", size_text(size_limit), " for ",
                              path.describe(), "; retrying cannot help")};
  }
  buffer.size = bytes;
  requests_.push_back({&buffer, false, blocks_.size()});
  if (context_.allocator().is_checked())
    blocks_.push_back({path.describe(), bytes, buffer_alignment, true});
}

void OutputBuffers::request_zeros(Buffer& buffer, int64_t bytes, const Path& path) {
  request(buffer, bytes, path);
  if (bytes > 0) requests_.back().is_zeros = true;
}

void OutputBuffers::place_in_shared_blocks() {
  const auto padded = [](const Request& each) {
    return round_up(each.buffer->size, buffer_alignment);
  };
  std::size_t begin = 0;
  for (const std::size_t end : batch_ends_) {
    const auto batch = std::span{requests_}.subspan(begin, end - begin);
    begin = end;
    int64_t bytes = 0;
    for (const Request& each : batch) bytes = std::min(bytes + padded(each), size_limit);
    bool needs_block = blocks_.empty() || blocks_.back().bytes + bytes > shared_block_bytes_;
    for (Request& each : batch) {
      if (needs_block || blocks_.back().bytes + padded(each) > Plan::block_limit)
        blocks_.emplace_back();
      needs_block = false;
      each.block = blocks_.size() - 1;
      each.at = blocks_.back().bytes;
      blocks_.back().bytes += padded(each);
    }
  }
  shared_block_bytes_ /= 2;
}

void OutputBuffers::allocate() {
  end_batch();
  if (!context_.allocator().is_checked()) place_in_shared_blocks();
  if (limiter_) limiter_->await_room(blocks_);
  const std::vector<BlockPtr> blocks = context_.allocate(std::exchange(blocks_, {}));
  for (const BlockPtr& block : blocks) {
    if (limiter_) limiter_->charge(*block);
  }
  for (const Request& each : requests_) {
    each.buffer->data = blocks[each.block]->data() + each.at;
    each.buffer->owner = blocks[each.block];
    if (context_.allocator().is_checked()) checked_.push_back(each.buffer);
  }
  pad();
  requests_.clear();
  batch_ends_.clear();
}

void OutputBuffers::pad() {
  std::vector<CopyOp> fills;
  for (const Request& each : requests_) {
    const Buffer& buffer = *each.buffer;
    const int64_t begin = each.is_zeros ? 0 : buffer.size;
    const int64_t end =
        context_.allocator().has_canaries() ? buffer.size : round_up(buffer.size, buffer_alignment);
    if (begin == end) continue;
    fills.push_back(
        {.kind = CopyKind::fill, .at = address_number(buffer.data) + begin, .size = end - begin});
  }
  if (fills.empty()) return;
  // One launch fills parts of all blocks, so the positions count from the lowest address.
  const int64_t lowest = std::ranges::min(fills, {}, &CopyOp::at).at;
  for (CopyOp& fill : fills) fill.at -= lowest;
  context_.launch(CopyArgs{context_.stage(fills), std::ssize(fills),
                           const_cast<std::byte*>(numbered_address(lowest))});
}

EventPtr OutputBuffers::finish() {
  if (checked_.empty()) return context_.finish();
  std::vector<AllocationPtr> blocks;
  for (Buffer* buffer : checked_) {
    buffer->data = static_cast<const Block&>(*buffer->owner).reader_data();
    blocks.push_back(buffer->owner);
  }
  return context_.finish(seal(blocks, context_.allocator().backend(), context_.record(), stream_));
}

}  // namespace nock::detail
