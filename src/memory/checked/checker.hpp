/// The entry points of checked mode, for the rest of the library.
#pragma once

#include "device/launch_log.hpp"
#include "memory/checked/buffer.hpp"

namespace nock::detail {

/// Returns whether any buffer has been allocated in checked mode.
bool is_checking() noexcept;

/// Allocates a block for each buffer. No buffer may be empty.
std::vector<BlockPtr> allocate_checked(memcheck::Mode mode, Backend& backend, Space space,
                                       std::vector<BufferRequest> buffers, SourceLine where);

/// Queues a checksum of each checked allocation, whose contents must be final after `ready`.
/// Returns the event that readers must wait for instead of `ready`.
EventPtr seal(std::span<const AllocationPtr> allocations, Backend& backend, const EventPtr& ready,
              const StreamRef& stream);

/// Poisons or unmaps the batches and tensors that were released, if their work ends soon enough.
/// Call it before a launch.
void retire_released(ContextKey context);
/// Gives back the freed memory that is being watched.
void stop_watching_freed(Backend& backend);

/// Throws `MemoryFault` for damage that shows now in the context's buffers, or was found earlier. A
/// null `context` stands for every context.
void inspect_context(ContextKey context, SourceLine where);

/// Returns a line for each checked buffer that holds one of the addresses. Given no addresses, it
/// describes the buffers that were freed last.
std::string describe_buffers(std::span<const void* const> addresses,
                             std::uint64_t at_launch = UINT64_MAX);

/// Prints what a last inspection finds, and under the sanitizer frees what nock has cached.
void finish_checking_at_exit() noexcept;

/// Returns the mode for a backend. Kernels write and read the patterns, so a backend without
/// kernels goes unchecked.
inline memcheck::Mode mode_on(Backend& backend) {
  return backend.kernels() ? memcheck::mode() : memcheck::Mode::off;
}

}  // namespace nock::detail
