#include "memory/checked/checker.hpp"

#include <algorithm>
#include <map>
#include <thread>

#include "base/strings.hpp"
#include "memory/manager.hpp"
#include "memory/zeros.hpp"
#include "nock/memory.hpp"
#include "telemetry/error_handler.hpp"

namespace nock {
namespace detail {
namespace {

using Faults = CheckedRegistry::Faults;

constexpr std::size_t max_listed = 20;

/// Holds one more than the `fork_generation` in which checking began, or 0 if it has not begun.
constinit std::atomic<std::uint32_t> checking_since = 0;

/// The faults that no call has thrown yet.
class PendingFaults {
 public:
  void add(const Faults& faults) {
    const Lock lock{mutex_};
    for (const std::string& fault : faults) {
      if (count_++ < max_listed) lines_ += str_cat(lines_.empty() ? "" : "\n", fault);
    }
  }
  std::string take() {
    const Lock lock{mutex_};
    if (count_ > max_listed) lines_ += str_cat("\nand ", count_ - max_listed, " more");
    count_ = 0;
    return std::exchange(lines_, {});
  }

 private:
  ForkSafeMutex mutex_;
  std::string lines_;
  std::size_t count_ = 0;
};

/// Reports faults found during an unrelated call, and keeps them for a later check to throw.
void report(const Faults& faults) {
  immortal<PendingFaults>().add(faults);
  for (const std::string& fault : faults) reporting_errors([&] { throw MemoryFault{fault}; });
}

/// Passes the faults that `search` finds to `keep`. If `search` throws, reports those found so far.
template <class Search, class Keep>
void collect_faults(const Search& search, const Keep& keep) {
  Faults faults;
  try {
    search(faults);
  } catch (...) {
    report(faults);
    throw;
  }
  keep(faults);
}

void sweep(Backend& backend, bool forget_all = false) {
  collect_faults(
      [&](Faults& out) { MemoryManager::of(backend).checked_buffers.sweep(forget_all, out); },
      report);
}

template <class Keep>
void inspect(Backend& backend, const Keep& keep) {
  collect_faults(
      [&](Faults& out) {
        MemoryManager::of(backend).checked_buffers.sweep(false, out);
        MemoryManager::of(backend).checked_buffers.inspect_all(out);
      },
      keep);
}

void keep_for_caller(const Faults& faults) { immortal<PendingFaults>().add(faults); }

bool has_buffers(Backend& backend) {
  return !MemoryManager::of(backend)
              .checked_buffers.describe([](const CheckedBuffer&) { return true; }, 1)
              .empty();
}

void await_all_work(Backend& backend, Patience patience) {
  EventPtr after_all;
  if (const CollectionPermit permit; permit) after_all = RecordedEvent::record_all(backend);
  synchronize(after_all, "the device, before its memory is inspected", patience);
  MemoryManager::of(backend).quarantine.collect();
}

class CheckedBlock final : public Block {
 public:
  explicit CheckedBlock(CheckedBuffer buffer)
      : Block(buffer.backend, buffer.data),
        backend_(*buffer.backend),
        registry_(MemoryManager::of(backend_).checked_buffers),
        reader_data_(buffer.reader_data),
        bytes_(buffer.backing->counted_bytes()),
        entry_(registry_.add(std::move(buffer))) {}
  ~CheckedBlock() override {
    registry_.release(entry_);
    if (sweeps_when_dropped_) backend_.clean_up([&] { sweep(backend_); });
  }
  CheckedBlock(const CheckedBlock&) = delete;
  CheckedBlock& operator=(const CheckedBlock&) = delete;

  [[nodiscard]] const CheckedRegistry::Handle& entry() const noexcept { return entry_; }
  [[nodiscard]] int64_t counted_bytes() const noexcept override { return bytes_; }
  [[nodiscard]] const std::byte* reader_data() const noexcept override { return reader_data_; }

  std::byte* open_for_writing(const std::byte* address) override {
    report(registry_.unseal(entry_));
    return data() + (address - reader_data_);
  }

  /// The very next kernel may use the freed block, so the block is poisoned or unmapped at once.
  void prepare_to_free(SourceLine where) noexcept override {
    note_free(where);
    sweeps_when_dropped_ = await_device(backend_, *this);
  }

 private:
  void on_release() noexcept override { note_free(SourceLine::unknown()); }
  void note_free(SourceLine where) noexcept {
    if (std::exchange(is_freed_, true)) return;
    reporting_errors([&] { registry_.note_free(entry_, CallSite::here(where)); });
  }

  Backend& backend_;
  CheckedRegistry& registry_;
  const std::byte* reader_data_;
  int64_t bytes_;
  CheckedRegistry::Handle entry_;
  bool is_freed_ = false;
  bool sweeps_when_dropped_ = false;
};

std::vector<std::string> describe_all(const std::function<bool(const CheckedBuffer&)>& matches,
                                      std::size_t most, bool with_lost = true,
                                      std::uint64_t at_launch = UINT64_MAX) {
  std::vector<std::string> lines;
  for (Backend* backend = Backend::first(); backend; backend = backend->next()) {
    if (!with_lost && (backend->is_gone() || has_reported_loss(backend->context_key()))) continue;
    std::ranges::move(
        MemoryManager::of(*backend).checked_buffers.describe(matches, most, at_launch),
        std::back_inserter(lines));
  }
  return lines;
}

bool is_held(const CheckedBuffer& buffer) noexcept { return !buffer.freed_at.is_known(); }
bool began_checking_here() noexcept { return checking_since == fork_generation() + 1; }

void print_all(const Faults& lines) {
  for (const std::string& line : lines) print_error(line.c_str());
}

/// Runs after the program's own static destructors, which may still free buffers.
[[gnu::destructor]] void report_leaks() noexcept {
  if (checking_since == 0 || !began_checking_here() || is_interpreted()) return;
  reporting_errors([] {
    // A loop leaks many buffers that read alike. Group them, so they do not hide the rest.
    std::map<std::string, int64_t> counts;
    for (const std::string& line : describe_all(is_held, SIZE_MAX, false)) ++counts[line];
    for (const auto& [line, times] : counts) {
      print_error(
          str_cat("leak: ", line, times > 1 ? str_cat(" (", times, " times)") : "").c_str());
    }
  });
}

}  // namespace

bool is_checking() noexcept { return checking_since.load(std::memory_order_relaxed) != 0; }

std::vector<BlockPtr> allocate_checked(memcheck::Mode mode, Backend& backend, Space space,
                                       std::vector<BufferRequest> buffers, SourceLine where) {
  if (!is_checking()) {
    immortal<BufferDescriber>().install(describe_buffers);
    checking_since = fork_generation() + 1;
  }
  backend.require_alive();
  MemoryManager::of(backend).quarantine.await_room();
  sweep(backend);

  const CallSite site = CallSite::here(where);
  std::vector<CheckedBuffer> made;
  std::vector<ByteRange> fresh;
  made.reserve(buffers.size());
  for (BufferRequest& request : buffers) {
    std::ranges::move(made.emplace_back(mode, backend, space, std::move(request), site).fresh(),
                      std::back_inserter(fresh));
  }
  fill(backend, fresh);

  std::vector<BlockPtr> blocks;
  blocks.reserve(made.size());
  for (CheckedBuffer& each : made)
    blocks.push_back(make_allocation_ptr(std::make_unique<CheckedBlock>(std::move(each))));
  return blocks;
}

EventPtr seal(std::span<const AllocationPtr> allocations, Backend& backend, const EventPtr& ready,
              const StreamRef& stream) {
  std::vector<CheckedRegistry::Handle> entries;
  KeepAlive work;
  for (const AllocationPtr& each : allocations) {
    if (const auto* block = dynamic_cast<const CheckedBlock*>(each.get())) {
      entries.push_back(block->entry());
      work.add(each);
    }
  }
  // Without an event, the caller promises data that is final on return.
  const EventPtr event =
      MemoryManager::of(backend).checked_buffers.seal(entries, ready, ready ? stream : StreamRef{});
  work.ends_with(event);
  if (!ready) await_uncounted(event);
  return event && ready ? event : ready;
}

void retire_released(ContextKey context) {
  for (Backend* backend = Backend::first(); backend; backend = backend->next()) {
    if (backend->context_key() != context || backend->is_gone() || !CollectionPermit{}) continue;
    auto& quarantine = MemoryManager::of(*backend).quarantine;
    const auto deadline = Clock::now() + std::chrono::milliseconds{20};
    for (quarantine.collect(); quarantine.holds_any() && Clock::now() < deadline;
         quarantine.collect())
      std::this_thread::yield();
    sweep(*backend);
  }
}

void stop_watching_freed(Backend& backend) {
  if (is_checking()) sweep(backend, true);
}

void inspect_context(ContextKey context, SourceLine where) {
  if (!is_checking()) return;
  const std::string kernels = suspects(context);
  for (Backend* backend = Backend::first(); backend; backend = backend->next()) {
    if ((!context || backend->context_key() == context) && !backend->is_gone())
      inspect(*backend, keep_for_caller);
  }
  const std::string faults = immortal<PendingFaults>().take();
  if (!faults.empty()) throw MemoryFault{faults + kernels, 0, where};
}

std::string describe_buffers(std::span<const void* const> addresses, std::uint64_t at_launch) {
  const auto holds_one = [&](const CheckedBuffer& buffer) {
    return std::ranges::any_of(addresses, [&](const void* it) { return buffer.contains(it); });
  };
  std::string lines;
  if (addresses.empty()) {
    for (const std::string& each : describe_all(std::not_fn(is_held), 3)) {
      lines += "\n  freed lately: " + each;
    }
  }
  for (const std::string& each : describe_all(holds_one, addresses.size(), true, at_launch)) {
    lines += "\n    given " + each;
  }
  return lines;
}

void finish_checking_at_exit() noexcept {
  constexpr std::chrono::seconds patience{2};
  is_exiting = true;
  for (Backend* backend = Backend::first(); backend; backend = backend->next()) {
    backend->clean_up([&] {
      if (!is_checking() || !began_checking_here() || !has_buffers(*backend)) return;
      try {
        await_all_work(*backend, patience);
      } catch (const Timeout&) {  // NOLINT(bugprone-empty-catch): finished work can be checked
      }
      inspect(*backend, [](const Faults& faults) { print_all(faults); });
    });
  }
  try {
    if (memcheck::mode() != memcheck::Mode::sanitizer) return;
    trim(patience);
    for (Backend* backend = Backend::first(); backend; backend = backend->next()) {
      if (!backend->is_gone()) MemoryManager::of(*backend).zeros.free_all();
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the sanitizer lists whatever is left
  }
}

}  // namespace detail

void memcheck::verify(Patience patience) {
  using namespace detail;
  std::string kernels;
  for (Backend* backend = Backend::first(); backend; backend = backend->next()) {
    if (!has_buffers(*backend)) continue;
    const auto point = Checkpoint::on_device(backend->context_key());
    await_all_work(*backend, patience);
    kernels += suspects(backend->context_key());
    inspect(*backend, keep_for_caller);
    point.passed_inspection();
  }
  const std::string faults = immortal<PendingFaults>().take();
  if (!faults.empty()) throw MemoryFault{faults + kernels};
}

std::vector<std::string> memcheck::live() {
  return detail::describe_all(detail::is_held, SIZE_MAX);
}

}  // namespace nock
