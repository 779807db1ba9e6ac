#include "device/launch_log.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <vector>

#include "base/strings.hpp"

namespace nock::detail {
namespace {

struct Entry {
  ContextKey context = nullptr;
  LaunchRecord launch{};
  std::uint64_t position = 0;
  bool has_run = false;
};

/// Keeps one entry for each source line and stream, so that a loop does not evict earlier launches.
struct Log {
  [[nodiscard]] std::span<Entry> entries() noexcept { return std::span{slots}.first(size); }
  template <class Predicate>
  void erase_if(const Predicate& predicate) noexcept {
    // NOLINTNEXTLINE(modernize-use-ranges): Clang 14 cannot compile GCC's subrange
    size = std::remove_if(slots.begin(), slots.begin() + size, predicate) - slots.begin();
  }

  ForkSafeMutex mutex;
  std::array<Entry, 64> slots;
  std::atomic<std::size_t> size = 0;
  std::atomic<std::uint64_t> position = 0;
  /// The entry that was evicted last. It is kept until a checkpoint passes it.
  Entry evicted;
  std::map<ContextKey, std::string> first_losses;
};

/// Returns a key for the stream. Handles 0 and 1 both name the legacy default stream, and 2 names a
/// different stream on each thread.
const void* stream_key(const void* stream) noexcept {
  static constexpr char legacy = 0;
  static thread_local const char per_thread = 0;
  const auto number = reinterpret_cast<std::uintptr_t>(stream);
  return number < 2 ? &legacy : number == 2 ? &per_thread : stream;
}

}  // namespace

void note_launch(ContextKey context, const LaunchRecord& launch) noexcept {
  const void* stream = stream_key(launch.stream);
  Log& log = immortal<Log>();
  const Lock lock{log.mutex};
  const auto entries = log.entries();
  auto slot = std::ranges::find_if(entries, [&](const Entry& each) {
    return each.launch.text == launch.text && each.launch.where.line == launch.where.line &&
           each.launch.stream == stream && each.context == context;
  });
  if (slot == entries.end() && entries.size() == log.slots.size()) {
    slot = std::ranges::min_element(entries, {}, &Entry::position);
    log.evicted = *slot;
  }
  Entry& entry = slot == entries.end() ? log.slots[log.size++] : *slot;
  // A plain store is enough under the lock. Just after a launch, each atomic read-modify-write
  // costs tens of nanoseconds.
  log.position.store(log.position + 1, std::memory_order_release);
  entry = {context, launch, log.position};
  entry.launch.stream = stream;
}

Checkpoint Checkpoint::on_device(ContextKey context) noexcept {
  Checkpoint point;
  point.context_ = context;
  point.position_ = immortal<Log>().position;
  return point;
}

Checkpoint Checkpoint::on_stream(ContextKey context, const void* stream) noexcept {
  Checkpoint point = on_device(context);
  point.stream_ = stream_key(stream);
  return point;
}

std::uint64_t launches_so_far() noexcept { return immortal<Log>().position; }

void Checkpoint::clear(bool is_inspected) const noexcept {
  Log& log = immortal<Log>();
  if (log.size == 0) return;
  const auto is_behind = [&](const Entry& each) {
    return each.context == context_ && each.position <= position_ &&

           (!stream_ || each.launch.stream == stream_);
  };
  const Lock lock{log.mutex};
  for (Entry& each : log.entries()) each.has_run |= is_behind(each);
  log.erase_if([&](const Entry& each) {
    return is_behind(each) && (is_inspected || !each.launch.awaits_inspection);
  });
  if (is_behind(log.evicted)) log.evicted = {};
}

std::string suspects(ContextKey context, bool is_fatal) {
  Log& log = immortal<Log>();
  std::vector<Entry> found;
  std::string lines;
  {
    const Lock lock{log.mutex};
    std::ranges::copy_if(log.entries(), std::back_inserter(found), [&](const Entry& each) {
      return each.context == context && !(is_fatal && each.has_run);
    });
    if (log.evicted.position > 0 && log.evicted.context == context) lines = "\n  (earlier ones)";
  }
  if (found.empty()) return {};
  std::ranges::sort(found, {}, &Entry::position);
  const auto describe = immortal<BufferDescriber>().get();
  for (const Entry& each : found) {
    const LaunchRecord& launch = each.launch;
    lines += str_cat("\n  ", first_argument(launch.text), " at ", line_text(launch.where));
    if (describe && launch.addresses[0]) lines += (*describe)(launch.addresses, each.position);
  }
  return "\nKernels launched since the last good checkpoint:" + lines;
}

DeviceLost explain_loss(ContextKey context, const std::string& message, int vendor_code,
                        SourceLine where) {
  std::string causes = suspects(context, true);
  if (causes.empty()) {
    causes = "\nThe cause is earlier work that was not launched through nock";
    if (const auto describe = immortal<BufferDescriber>().get())
      causes += (*describe)({}, UINT64_MAX);
  }
  DeviceLost first{str_cat(message, "; the device is unusable until the process restarts", causes),
                   vendor_code, where};
  Log& log = immortal<Log>();
  const Lock lock{log.mutex};
  const auto [known, is_first] = log.first_losses.try_emplace(context, first.what());
  if (is_first) return first;
  return DeviceLost{str_cat(message, "; the first error was: ", known->second), vendor_code, where};
}

bool has_reported_loss(ContextKey context) noexcept {
  Log& log = immortal<Log>();
  const Lock lock{log.mutex};
  return log.first_losses.contains(context);
}

void forget_context(ContextKey context) noexcept {
  Checkpoint::on_device(context).passed_inspection();
  Log& log = immortal<Log>();
  const Lock lock{log.mutex};
  log.first_losses.erase(context);
}

bool synchronizes_launches() noexcept {
  static const bool pins = is_switched_on("NOCK_SYNC") || is_switched_on("CUDA_LAUNCH_BLOCKING");
  return pins;
}

}  // namespace nock::detail
