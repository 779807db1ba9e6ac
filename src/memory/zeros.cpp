#include "memory/zeros.hpp"

#include <algorithm>
#include <utility>

#include "base/strings.hpp"
#include "kernels/copy.hpp"
#include "memory/manager.hpp"
#include "memory/submission.hpp"

namespace nock::detail {

const std::byte* Zeros::in(Space space) {
  Slot& slot = slots_.at(static_cast<std::size_t>(space));
  if (slot.is_cleared) return slot.memory;
  // Taking scratch can run a user's hook, so it comes before the lock.
  Submission work{BoundStream::after(nullptr, backend_, {})};
  const auto fill = work.scratch().take<CopyOp>(1);
  const auto on_host = work.scratch().take<std::byte>(buffer_alignment);

  const Lock lock{mutex_};
  if (!slot.memory) slot.memory = backend_.allocate(space, buffer_alignment);
  if (!slot.memory) throw OutOfMemory{str_cat("cannot allocate 64 bytes on ", backend_.name())};
  if (slot.is_cleared) return slot.memory;
  // Prefer a kernel, since an audit would mistake a copy for a transfer of the user's data.
  if (backend_.kernels()) {
    fill[0] = {.kind = CopyKind::fill, .size = buffer_alignment};
    work.launch(CopyArgs{fill.data(), 1, slot.memory});
  } else {
    std::ranges::fill(on_host, std::byte{});
    work.copy(slot.memory, on_host.data(), buffer_alignment);
  }
  synchronize(work.finish(), "64 bytes to be cleared");
  slot.is_cleared = true;
  return slot.memory;
}

void Zeros::free_all() {
  const Lock lock{mutex_};
  for (const Space space : all_spaces) {
    Slot& slot = slots_.at(static_cast<std::size_t>(space));
    slot.is_cleared = false;
    if (slot.memory) backend_.free(space, std::exchange(slot.memory, nullptr), buffer_alignment);
  }
}

const std::byte* zeros_in(const ResolvedDevice& location) {
  alignas(buffer_alignment) static constexpr std::array<std::byte, buffer_alignment> on_host{};
  if (location.is_cpu()) return on_host.data();
  return MemoryManager::of(*location.backend).zeros.in(location.space);
}

}  // namespace nock::detail
