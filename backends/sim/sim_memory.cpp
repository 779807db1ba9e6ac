#include "sim/sim_memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace nock::detail {
namespace {

constexpr int64_t alignment = 256;
/// Fresh memory is filled, as far as that is cheap, so that a byte nobody wrote shows.
constexpr int poison = 0xcd;
constexpr int64_t most_poisoned = mib;

std::uintptr_t number(const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address);
}

}  // namespace

std::byte* SimMemory::allocate(Backend& owner, Space space, int64_t bytes) {
  const auto size = static_cast<std::size_t>(round_up(bytes, alignment));
  std::unique_ptr<void, void (*)(void*)> real{std::aligned_alloc(alignment, size), std::free};
  if (!real) return nullptr;
  std::memset(real.get(), poison, static_cast<std::size_t>(std::min(bytes, most_poisoned)));

  const Lock lock{mutex_};
  const std::uintptr_t address = is_host(space) ? number(real.get()) : next_address_;
  next_address_ += size + alignment;
  auto* begin = reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
  Region& region = regions_[address];
  region = {{space, &owner, begin, begin + bytes}, static_cast<std::byte*>(real.release())};
  return begin;
}

bool SimMemory::free(const std::byte* address) {
  const Lock lock{mutex_};
  const auto found = regions_.find(number(address));
  if (found == regions_.end()) return false;
  std::free(found->second.real);  // NOLINT(*-no-malloc)
  regions_.erase(found);
  return true;
}

const SimMemory::Region* SimMemory::find(const void* address) const noexcept {
  const auto after = regions_.upper_bound(number(address));
  if (after == regions_.begin()) return nullptr;
  const Region& region = std::prev(after)->second;
  return number(address) < number(region.location.end) ? &region : nullptr;
}

Location SimMemory::locate(const void* address) {
  const Lock lock{mutex_};
  const Region* region = find(address);
  return region ? region->location : Location{};
}

std::byte* SimMemory::translate(const Backend& user, const void* address, int64_t bytes) {
  const Lock lock{mutex_};
  const Region* region = find(address);
  if (!region) return nullptr;
  const Location& location = region->location;
  const auto* first = static_cast<const std::byte*>(address);
  const bool allowed = location.owner == &user || is_host(location.space);
  return allowed && bytes <= location.end - first ? region->real + (first - location.begin)
                                                  : nullptr;
}

}  // namespace nock::detail
