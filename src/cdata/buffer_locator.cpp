#include "cdata/buffer_locator.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

#include "types/invalid.hpp"

namespace nock::detail {

namespace {

/// Has the operating system try to read `address`. Returns false if that call is forbidden, since
/// there is then no telling.
bool would_fault(const std::byte* address) noexcept {
  std::byte copy{};
  const iovec to{&copy, 1};
  const iovec from{const_cast<std::byte*>(address), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

}  // namespace

Space BufferLocator::space_of_sizes(const std::byte* address, int64_t bytes,
                                    const Path& path) const {
  if (!location_.backend) return Space::device;
  if (location_.is_cpu()) return Space::pageable;
  const PointerAttributes found = location_.backend->locate(address);
  // Device memory that has been freed looks pageable too.
  const bool is_there = found.space == Space::pageable
                            ? !would_fault(address) && !would_fault(address + bytes - 1)
                            : bytes <= found.end - address;
  if (!is_there)
    invalid(path, "its buffer of sizes at ", address_text(address),
            " is too short, or has been freed");
  return found.space;
}

void BufferLocator::look_up(const std::byte* address, int64_t needed, const Path& path,
                            int64_t buffer) {
  const PointerAttributes found = location_.backend->locate(address);
  const auto refuse = [&](const auto&... why) {
    invalid(path, "buffer ", buffer, " at ", address_text(address), " is declared to be on ",
            location_.device.name(), ", but ", why...);
  };
  if (found.space == Space::pageable) refuse(location_.backend->unknown_address());
  if (!can_stand_for(found.space, location_.space))
    refuse("it is ", space_name(found.space), " memory");
  if (found.space == Space::device) {
    if (found.owner->device() != location_.backend->device())
      refuse("it is on ", found.owner->name());
    if (context_known_ && found.owner != location_.backend) {
      refuse("it belongs to another context than the buffers before it");
    }
    location_.backend = found.owner;
    context_known_ = true;
  }
  if (needed > found.end - address) {
    invalid(path, "buffer ", buffer, " needs ", size_text(needed),
            ", but its allocation ends after ", found.end - address);
  }
  last_ = found;
}

}  // namespace nock::detail
