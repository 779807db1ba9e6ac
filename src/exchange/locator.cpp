#include "exchange/locator.hpp"

#include "layout/invalid.hpp"

namespace nock::detail {

bool Locator::host_can_read(const std::byte* address) const {
  return place_.backend && is_host(place_.backend->locate(address).space);
}

void Locator::look_up(const std::byte* address, int64_t needed, const Path& path, int64_t buffer) {
  const Location found = place_.backend->locate(address);
  const auto refuse = [&](const auto&... why) {
    invalid(path, "buffer ", buffer, " at ", address_text(address), " is declared to be on ",
            place_.device.name(), ", but ", why...);
  };
  // Managed memory is as good as the device's own, and producers label it so.
  const bool fits = found.space == place_.space ||
                    (found.space == Space::managed && place_.space == Space::device);
  if (found.space == Space::pageable) refuse("it is ordinary host memory, or has been freed");
  if (!fits) refuse("it is ", space_name(found.space), " memory");
  if (found.space == Space::device) {
    if (found.owner->device() != place_.backend->device()) refuse("it is on ", found.owner->name());
    if (context_known_ && found.owner != place_.backend) {
      refuse("it belongs to another context than the buffers before it");
    }
    place_.backend = found.owner;
    context_known_ = true;
  }
  if (needed > found.end - address) {
    invalid(path, "buffer ", buffer, " needs ", size_text(needed),
            ", but its allocation ends after ", found.end - address);
  }
  last_ = found;
}

}  // namespace nock::detail
