#include "sim/sim_memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace nock::detail {
namespace {

constexpr int64_t alignment = 256;
/// The start of fresh memory is filled with this byte, so that a read of unwritten memory shows.
constexpr int poison = 0xcd;
constexpr int64_t max_poisoned = mib;

std::uintptr_t number(const void* address) noexcept {
  return reinterpret_cast<std::uintptr_t>(address);
}

std::shared_ptr<std::byte> real_memory(int64_t bytes) {
  void* real = std::aligned_alloc(alignment, static_cast<std::size_t>(round_up(bytes, alignment)));
  if (!real) return nullptr;
  std::memset(real, poison, static_cast<std::size_t>(std::min(bytes, max_poisoned)));
  return {static_cast<std::byte*>(real),
          [](std::byte* it) { std::free(it); }};  // NOLINT(*-no-malloc)
}

}  // namespace

std::byte* SimMemory::reserve(int64_t bytes) {
  const Lock lock{mutex_};
  const std::uintptr_t address = next_address_;
  next_address_ += round_up(bytes, alignment) + alignment;
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

std::byte* SimMemory::allocate(Backend& owner, Space space, int64_t bytes) {
  const auto real = real_memory(bytes);
  return real ? adopt(owner, space, real, bytes) : nullptr;
}

std::byte* SimMemory::adopt(Backend& owner, Space space, const std::shared_ptr<std::byte>& real,
                            int64_t bytes) {
  std::byte* begin = is_host(space) ? real.get() : reserve(bytes);
  const Lock lock{mutex_};
  regions_[number(begin)] = {{space, &owner, begin, begin + bytes}, real};
  return begin;
}

bool SimMemory::map(Backend& owner, std::byte* writable, std::byte* read_only, int64_t bytes) {
  const auto real = real_memory(bytes);
  if (!real) return false;
  std::map<std::uintptr_t, Region> added;
  for (std::byte* begin : {writable, read_only}) {
    if (begin)
      added[number(begin)] = {
          {Space::device, &owner, begin, begin + bytes}, real, begin == read_only};
  }
  const Lock lock{mutex_};
  regions_.merge(added);
  return true;
}

bool SimMemory::free(const std::byte* address) {
  const Lock lock{mutex_};
  return regions_.erase(number(address)) > 0;
}

const SimMemory::Region* SimMemory::find(const void* address) const noexcept {
  const auto after = regions_.upper_bound(number(address));
  if (after == regions_.begin()) return nullptr;
  const Region& region = std::prev(after)->second;
  return number(address) < number(region.attributes.end) ? &region : nullptr;
}

PointerAttributes SimMemory::locate(const void* address) {
  const Lock lock{mutex_};
  const Region* region = find(address);
  return region ? region->attributes : PointerAttributes{};
}

std::byte* SimMemory::translate(const Backend& user, const Backend* peer, const void* address,
                                int64_t bytes, bool writes) {
  const Lock lock{mutex_};
  const Region* region = find(address);
  if (!region || (writes && region->is_read_only)) return nullptr;
  const PointerAttributes& attributes = region->attributes;
  const auto* first = static_cast<const std::byte*>(address);
  const bool allowed =
      attributes.owner == &user || attributes.owner == peer || is_host(attributes.space);
  return allowed && bytes <= attributes.end - first
             ? region->real.get() + (first - attributes.begin)
             : nullptr;
}

}  // namespace nock::detail
