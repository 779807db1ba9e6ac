/// Checked mode, as the rest of the library sees it.
#pragma once

#include "device/launch_log.hpp"
#include "memory/checked/buffer.hpp"

namespace nock::detail {

/// Whether any buffer has been allocated in checked mode.
bool is_checking() noexcept;

/// A block for each buffer, none of which may be empty.
std::vector<BlockPtr> allocate_checked(memcheck::Mode mode, Backend& backend, Space space,
                                       std::vector<BufferRequest> buffers, SourceLine where);

/// The contents of those allocations that are checked are final after `ready`. Returns the fence
/// that readers must wait for instead.
EventPtr seal(std::span<const AllocationPtr> allocations, Backend& backend, const EventPtr& ready,
              const StreamRef& stream);

/// Before a launch: poisons or unmaps the batches and tensors that were released, if their work
/// ends soon enough.
void retire_released(ContextKey context);
/// Gives back the freed memory that is being watched.
void stop_watching_freed(Backend& backend);

/// Throws `MemoryFault` for what shows now in that context's buffers, or was found before. Null
/// stands for every context.
void inspect_context(ContextKey context, SourceLine where);

/// A line for each checked buffer that holds one of the addresses, or else for those freed last.
std::string describe_buffers(std::span<const void* const> addresses,
                             std::uint64_t at_launch = UINT64_MAX);

/// Prints what a last inspection finds, and under the sanitizer frees what nock has cached.
void finish_checking_at_exit() noexcept;

/// Patterns are written and read by kernels, so a backend without any goes unchecked.
inline memcheck::Mode mode_on(Backend& backend) {
  return backend.kernels() ? memcheck::mode() : memcheck::Mode::off;
}

}  // namespace nock::detail
