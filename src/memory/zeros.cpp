#include "memory/zeros.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/strings.hpp"
#include "device/bound_stream.hpp"
#include "memory/pool.hpp"

namespace nock::detail {
namespace {

constexpr int64_t table_bytes = std::max<int64_t>(sizeof(CopyOp), buffer_alignment);

class Zeros {
 public:
  explicit Zeros(Backend& backend) : backend_(backend) {
    // The pools see to it that these are freed where a sanitizer would call them leaks.
    Pool::of(backend, Space::pinned);
  }

  const std::byte* in(Space space) {
    Slot& slot = slots_.at(static_cast<std::size_t>(space));
    const Lock lock{mutex_};
    if (!slot.memory) slot.memory = backend_.allocate(space, buffer_alignment);
    if (!slot.memory) throw OutOfMemory{str_cat("cannot allocate 64 bytes on ", backend_.name())};
    if (!slot.cleared) clear(slot.memory);
    slot.cleared = true;
    return slot.memory;
  }

  void free_all() {
    const Lock lock{mutex_};
    for (const Space space : all_spaces) {
      const Slot slot = std::exchange(slots_.at(static_cast<std::size_t>(space)), {});
      if (slot.memory) backend_.free(space, slot.memory, buffer_alignment);
    }
    if (table_) backend_.free(Space::pinned, std::exchange(table_, nullptr), table_bytes);
  }

 private:
  struct Slot {
    std::byte* memory = nullptr;
    bool cleared = false;
  };

  void clear(std::byte* memory) {
    // The table is as immortal as the zeros, so a failure here leaves nothing dangling.
    if (!table_) table_ = backend_.allocate(Space::pinned, table_bytes);
    if (!table_) throw OutOfMemory{str_cat("cannot pin 64 bytes for ", backend_.name())};
    const BoundStream stream = BoundStream::after(nullptr, backend_, {});
    // By a kernel if there is one, since an audit would take a copy for the data's.
    if (Kernels* kernels = backend_.kernels()) {
      kernels->run_copy_ops(new (table_) CopyOp{.kind = CopyKind::fill, .size = buffer_alignment},
                            1, memory, stream.handle);
    } else {
      std::fill_n(table_, table_bytes, std::byte{});
      backend_.copy(memory, table_, buffer_alignment, stream.handle);
    }
    synchronize(stream.record(), "64 bytes to be cleared");
  }

  Backend& backend_;
  std::mutex mutex_;
  std::array<Slot, all_spaces.size()> slots_;
  std::byte* table_ = nullptr;
};

}  // namespace

void free_zeros(Backend& backend) { backend.attached<Zeros>().free_all(); }

const std::byte* zeros_in(const ResolvedDevice& location) {
  alignas(buffer_alignment) static constexpr std::array<std::byte, buffer_alignment> on_host{};
  return location.is_cpu() ? on_host.data()
                           : location.backend->attached<Zeros>().in(location.space);
}

}  // namespace nock::detail
