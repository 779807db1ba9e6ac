#include "memory/checked/registry.hpp"

#include <algorithm>
#include <utility>

#include "base/strings.hpp"
#include "memory/checked/inspection.hpp"
#include "telemetry/counters.hpp"

namespace nock::detail {
namespace {

using Part = CheckedBuffer::Part;
using State = CheckedBuffer::State;

/// Freed buffers are watched for a use after free until they exceed these limits. The latest buffer
/// is kept whatever its size.
constexpr int64_t max_poisoned_bytes = 256 * mib;
constexpr std::size_t max_freed_buffers = 4096;

int64_t held_bytes(const CheckedBuffer& buffer) noexcept {
  return buffer.backing ? buffer.backing->counted_bytes() : 0;
}

void count_as_quarantined(int64_t bytes) noexcept {
  count(&Stats::quarantined_bytes, bytes);
  count(&Stats::live_bytes, -bytes);
}

}  // namespace

struct CheckedRegistry::Entry {
  CheckedBuffer value;
  List::iterator position = {};
};

CheckedRegistry::Handle CheckedRegistry::add(CheckedBuffer buffer) {
  List one{std::make_shared<Entry>(Entry{std::move(buffer)})};
  Handle handle = one.front();
  handle->position = one.begin();
  const Lock lock{mutex_};
  live_.splice(live_.end(), one);
  return handle;
}

void CheckedRegistry::note_free(const Handle& buffer, CallSite site) noexcept {
  const Lock lock{mutex_};
  if (!buffer->value.freed_at.is_known()) buffer->value.freed_at = std::move(site);
}

void CheckedRegistry::release(const Handle& buffer) noexcept {
  const Lock lock{mutex_};
  count_as_quarantined(held_bytes(buffer->value));
  buffer->value.state = State::released;
  ++buffer->value.version;
  released_.splice(released_.end(), live_, buffer->position);
}

template <class Handles>
std::vector<CheckedRegistry::Snapshot> CheckedRegistry::snapshots_of(const Handles& buffers) const {
  std::vector<Snapshot> snapshots;
  const Lock lock{mutex_};
  snapshots.reserve(buffers.size());
  for (const Handle& each : buffers) snapshots.push_back({each, each->value});
  return snapshots;
}

EventPtr CheckedRegistry::seal(std::span<const Handle> buffers, const EventPtr& ready,
                               const StreamRef& stream) {
  std::vector<Snapshot> open = snapshots_of(buffers);
  std::erase_if(open, [](const Snapshot& it) { return it.value.seal || !it.value.has_patterns; });
  if (open.empty()) return nullptr;
  std::vector<ByteRange> ranges;
  ranges.reserve(open.size());
  for (const auto& [handle, buffer] : open) {
    ranges.push_back({buffer.data, buffer.request.bytes, {}, buffer.backing});
  }
  const auto check =
      std::make_shared<const PatternCheck>(BoundStream::after(ready, backend_, stream), ranges);
  const Lock lock{mutex_};
  for (std::size_t i = 0; i < open.size(); ++i) {
    CheckedBuffer& buffer = open[i].handle->value;
    buffer.seal = check;
    buffer.seal_index = i;
    buffer.reported &= ~(1U << static_cast<unsigned>(Part::contents));
    ++buffer.version;
  }
  return check->event();
}

CheckedRegistry::Faults CheckedRegistry::unseal(const Handle& buffer) {
  const std::vector<Snapshot> snapshot = snapshots_of(std::array{buffer});
  Faults faults;
  if (!snapshot.front().value.seal) return faults;
  inspect(snapshot, faults);
  // `snapshot` holds the seal too, so the seal is not destroyed under the lock.
  const Lock lock{mutex_};
  buffer->value.seal.reset();
  ++buffer->value.version;
  return faults;
}

bool CheckedRegistry::claim_report(const Snapshot& inspected, Part part) {
  const unsigned bit = 1U << static_cast<unsigned>(part);
  const Lock lock{mutex_};
  CheckedBuffer& now = inspected.handle->value;
  if (now.version != inspected.value.version || (now.reported & bit) != 0) return false;
  now.reported |= bit;
  return true;
}

void CheckedRegistry::inspect(std::span<const Snapshot> buffers, Faults& faults) {
  std::vector<const CheckedBuffer*> values;
  values.reserve(buffers.size());
  for (const Snapshot& buffer : buffers) values.push_back(&buffer.value);
  for (const auto& [index, part, damage] : Inspection{backend_, std::move(values)}.findings()) {
    if (!claim_report(buffers[index], part)) continue;
    const bool is_shared = part == Part::contents;
    faults.push_back(str_cat(damage.fault, ": ", damage.detail, is_shared ? " in " : ", in ",
                             buffers[index].value.describe(),
                             is_shared ? "; write through a lease or to a copy" : ""));
  }
}

void CheckedRegistry::inspect_all(Faults& faults) {
  inspect(snapshots_of(live_), faults);
  inspect(snapshots_of(freed_), faults);
}

void CheckedRegistry::drop_memory(Entry& entry) noexcept {
  BlockPtr backing;  // `backing` and `seal` are destroyed after the lock is released.
  std::shared_ptr<const PatternCheck> seal;
  const Lock lock{mutex_};
  count_as_quarantined(-held_bytes(entry.value));
  backing.swap(entry.value.backing);
  seal.swap(entry.value.seal);
  ++entry.value.version;
}

void CheckedRegistry::retire(const List& released, Faults& faults) {
  const std::vector<Snapshot> snapshots = snapshots_of(released);
  inspect(snapshots, faults);
  std::vector<ByteRange> poison;
  {
    const Lock lock{mutex_};
    for (const Handle& each : released) each->value.seal.reset();
  }
  for (const auto& [handle, buffer] : snapshots) {
    if (buffer.has_patterns && !buffer.addresses) {
      poison.push_back({buffer.data, buffer.request.bytes, freed_byte, buffer.backing});
    } else {
      drop_memory(*handle);
    }
  }
  fill(backend_, poison);
}

CheckedRegistry::List CheckedRegistry::take_oldest(bool all) {
  List oldest;
  const Lock lock{mutex_};
  while (!freed_.empty() && (all || freed_.size() > max_freed_buffers ||
                             (poisoned_bytes_ > max_poisoned_bytes && freed_.size() > 1))) {
    poisoned_bytes_ -= held_bytes(freed_.front()->value);
    oldest.splice(oldest.end(), freed_, freed_.begin());
  }
  return oldest;
}

void CheckedRegistry::sweep(bool forget_all, Faults& faults) {
  // If an error leaves buffers on a taken list, they go unchecked, but their memory is given back.
  struct Taken {
    CheckedRegistry& owner;
    List list;
    ~Taken() {
      for (const Handle& each : list) owner.drop_memory(*each);
    }
  } released{*this, {}};
  {
    const Lock lock{mutex_};
    released.list.swap(released_);
  }
  const bool is_gone = backend_.is_gone();
  if (!is_gone && !released.list.empty()) {
    retire(released.list, faults);
    const Lock lock{mutex_};
    for (const Handle& each : released.list) {
      each->value.state = State::freed;
      ++each->value.version;
      poisoned_bytes_ += held_bytes(each->value);
    }
    freed_.splice(freed_.end(), released.list);
  }
  const Taken oldest{*this, take_oldest(forget_all)};
  if (!is_gone) inspect(snapshots_of(oldest.list), faults);
}

std::vector<std::string> CheckedRegistry::describe(
    const std::function<bool(const CheckedBuffer&)>& matches, std::size_t most,
    std::uint64_t at_launch) const {
  std::vector<Handle> found;
  {
    const Lock lock{mutex_};
    const auto take = [&](const Handle& each) {
      if (found.size() < most && matches(each->value)) found.push_back(each);
    };
    for (const List* list : {&released_, &freed_}) {
      std::ranges::for_each(list->rbegin(), list->rend(), take);
    }
    std::ranges::for_each(live_, take);
  }
  // Naming a stack's frames takes the dynamic loader's lock, so a copy is described outside ours.
  // The copy drops its references first, so that it never frees memory.
  std::vector<std::string> lines;
  for (const Handle& each : found) {
    std::unique_lock<std::mutex> lock{mutex_};
    CheckedBuffer snapshot = each->value;
    snapshot.backing.reset();
    snapshot.addresses.reset();
    snapshot.seal.reset();
    lock.unlock();
    lines.push_back(snapshot.describe(at_launch));
  }
  return lines;
}

}  // namespace nock::detail
