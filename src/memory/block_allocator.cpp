#include "memory/block_allocator.hpp"

#include "memory/checked/checker.hpp"
#include "memory/unpooled.hpp"

namespace nock::detail {

BlockAllocator::BlockAllocator(Backend& backend, Space space, SourceLine where)
    : backend_(backend), space_(space), where_(where), mode_(mode_on(backend)) {}

BlockPtr BlockAllocator::allocate(BufferRequest request, const PoolOptions& options) const {
  // An impossible size goes to the pool, whose error explains it.
  if (!is_checked() || request.bytes > size_limit) return unchecked(request.bytes, options);
  return allocate(std::vector{std::move(request)}).front();
}

std::vector<BlockPtr> BlockAllocator::allocate(std::vector<BufferRequest> requests,
                                               const PoolOptions& options) const {
  if (is_checked()) return allocate_checked(mode_, backend_, space_, std::move(requests), where_);
  std::vector<BlockPtr> blocks;
  blocks.reserve(requests.size());
  for (const BufferRequest& request : requests) blocks.push_back(unchecked(request.bytes, options));
  return blocks;
}

BlockPtr BlockAllocator::unchecked(int64_t bytes, const PoolOptions& options) const {
  if (!options.pooled) return allocate_unpooled(backend_, space_, bytes);
  Pool& pool = Pool::of(backend_, space_);
  return options.only_stream ? pool.allocate_in_order(bytes, options.only_stream)
                             : pool.allocate(bytes, options.first_stream);
}

}  // namespace nock::detail
