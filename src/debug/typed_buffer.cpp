/// Allocates typed buffers, and the raw memory of `nock::allocate`.
#include "nock/typed_buffer.hpp"

#include <bit>
#include <map>

#include "base/strings.hpp"
#include "device/resolved_device.hpp"
#include "memory/block_allocator.hpp"
#include "memory/checked/checker.hpp"

namespace nock {
namespace detail {
namespace {

constexpr std::size_t widest_alignment = 256;
/// The alignment that kernels assume of memory whose type nock is not told.
constexpr std::size_t untyped_alignment = 16;

std::string label(const BufferOptions& options) {
  return options.name.empty() ? "a buffer" : quote(options.name);
}

Backend& backend_for(const BufferOptions& options, SourceLine where) {
  const ResolvedDevice location =
      ResolvedDevice::of(options.device ? *options.device : Device::named("cuda"));
  if (!location.is_cpu()) return location.require_backend();
  throw InvalidArgument{"a typed buffer needs a GPU; on the CPU use a std::vector", 0, where};
}

BlockPtr allocate_block(Backend& backend, Space space, int64_t bytes, int64_t alignment,
                        const BufferOptions& options, SourceLine where) {
  const BlockAllocator allocator{backend, space, where};
  // Only device memory is tied to one stream, since the host could touch any other before the
  // stream has finished with it. A null handle may mean another stream on each thread, so it ties
  // nothing.
  StreamHandle only_stream = space == Space::device ? options.stream.native() : nullptr;
  return allocator.allocate(
      {allocator.is_checked() ? label(options) : std::string{}, bytes, alignment},
      {.only_stream = only_stream, .pooled = options.pooled});
}

BlockPtr allocate_elements(Space space, std::size_t count, std::size_t width, std::size_t alignment,
                           const BufferOptions& options, SourceLine where) {
  alignment = std::max(alignment, options.alignment);
  if (!std::has_single_bit(options.alignment) || alignment > widest_alignment) {
    throw InvalidArgument{str_cat("an alignment must be a power of two up to 256, not ",
                                  alignment > widest_alignment ? alignment : options.alignment),
                          0, where};
  }
  Backend& backend = backend_for(options, where);
  if (count == 0) return nullptr;
  if (count > size_limit / width) {
    throw OutOfMemory{str_cat("cannot allocate ", count, " elements of ", width, " bytes for ",
                              label(options), ": no machine has that much; retrying cannot help"),
                      0, where};
  }
  try {
    BlockPtr block = allocate_block(backend, space, static_cast<int64_t>(count * width),
                                    static_cast<int64_t>(alignment), options, where);
    if (reinterpret_cast<std::uintptr_t>(block->data()) % alignment == 0) return block;
  } catch (const OutOfMemory& error) {
    throw OutOfMemory{str_cat(label(options), " of ", count * width, " bytes: ", error.what()),
                      error.vendor_code(), where};
  }
  throw Unsupported{str_cat("the device's allocator does not align to ", alignment), 0, where};
}

/// The blocks that `allocate` has handed out, by address.
struct Unowned {
  ForkSafeMutex mutex;
  std::map<const void*, BlockPtr> blocks;
};

}  // namespace

RawBuffer::RawBuffer(Memory kind, std::size_t count, std::size_t width, std::size_t alignment,
                     const BufferOptions& options, SourceLine where)
    : block_(allocate_elements(kind, count, width, alignment, options, where)),
      data_(block_ ? block_->data() : nullptr),
      count_(count) {}

RawBuffer& RawBuffer::operator=(RawBuffer&& other) noexcept {
  RawBuffer taken{std::move(other)};
  block_.swap(taken.block_);
  std::swap(data_, taken.data_);
  std::swap(count_, taken.count_);
  return *this;
}

void RawBuffer::reset(SourceLine where) noexcept {
  if (block_) block_->prepare_to_free(where);
  block_.reset();
  data_ = nullptr;
  count_ = 0;
}

void throw_outside(std::size_t first, std::size_t count, std::size_t size, SourceLine where) {
  throw InvalidArgument{str_cat(count, " elements from ", first, " on do not fit a span of ", size),
                        0, where};
}

}  // namespace detail

void* allocate(std::size_t bytes, const BufferOptions& options, SourceLine where) {
  using namespace detail;
  const BlockPtr block =
      allocate_elements(Space::device, bytes, 1, untyped_alignment, options, where);
  if (!block) return nullptr;
  auto& unowned = immortal<Unowned>();
  const Lock lock{unowned.mutex};
  unowned.blocks.emplace(block->data(), block);
  return block->data();
}

void deallocate(void* address, SourceLine where) {
  using namespace detail;
  if (!address) return;
  auto& unowned = immortal<Unowned>();
  std::unique_lock<std::mutex> lock{unowned.mutex};
  const auto node = unowned.blocks.extract(address);
  lock.unlock();
  if (node) return node.mapped()->prepare_to_free(where);
  const std::string known = describe_buffers(std::array<const void*, 1>{address});
  throw MemoryFault{str_cat("double or invalid free: ", address_text(address),
                            " is not a live result of nock::allocate", known),
                    0, where};
}

}  // namespace nock
