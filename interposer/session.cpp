#include "session.hpp"

#include <sys/syscall.h>

#include <csignal>

#include "base/strings.hpp"
#include "memory/collection_permit.hpp"
#include "nock/memcheck.hpp"

namespace nock::run {
namespace {

using detail::cuda::Driver;

/// A kernel that is still running at exit is waited for this long.
constexpr std::chrono::seconds patience_at_end{10};
constexpr Word guard_bytes = 2 * detail::mib;

constinit std::atomic<pid_t> started_in = 0;
constinit std::atomic<bool> was_forked = false;
constinit struct sigaction earlier_abort_handler{};

Session& the_session() { return detail::immortal<Session>(); }

bool is_own_process() noexcept { return started_in == getpid(); }

/// A launch just as the driver starts a core dump may crash the driver, which then writes no dump.
/// While this object lives, such a crash of its thread is reported as the kernel's fault.
class CrashWatch {
 public:
  explicit CrashWatch(std::vector<Suspect> suspects)
      : finding_{.what = "a kernel faulted, and the driver crashed as it began a core dump",
                 .kind = Finding::Kind::device_fault,
                 .suspects = std::move(suspects)} {
    struct sigaction action{};
    action.sa_handler = on_crash;
    current = this;
    sigaction(SIGSEGV, &action, &earlier_);
  }
  ~CrashWatch() { sigaction(SIGSEGV, &earlier_, nullptr); }
  CrashWatch(const CrashWatch&) = delete;
  CrashWatch& operator=(const CrashWatch&) = delete;

 private:
  /// Returning runs the faulting instruction again, under the earlier handler.
  static void on_crash(int signal) {
    if (pthread_equal(current->thread_, pthread_self()) != 0) report(current->finding_);
    sigaction(signal, &current->earlier_, nullptr);
  }

  /// The session's lock allows only one watch at a time.
  static constinit inline const CrashWatch* current = nullptr;
  Finding finding_;
  pthread_t thread_ = pthread_self();
  struct sigaction earlier_{};
};

}  // namespace

/// The driver aborts the process once it has written a core dump.
void on_abort(int signal) {
  Session& session = the_session();
  // Any other abort may come from within `malloc`, where writing a report would hang.
  if (is_own_process() && access(session.core_dump_.c_str(), F_OK) == 0) {
    // The lock's holder is probably stuck in the driver, and so changes nothing.
    const std::unique_lock lock{session.mutex_, std::chrono::milliseconds{200}};
    report({.what = "abort",
            .kind = Finding::Kind::abort,
            .suspects = session.launches.suspects(true)});
  }
  sigaction(signal, &earlier_abort_handler, nullptr);
  static_cast<void>(raise(signal));
}

/// The driver's dumping code crashes once `exit` has destroyed its static objects. A thread-local
/// object is destroyed before any of those, and the main thread makes this one.
struct BeforeStatics {
  ~BeforeStatics() {
    if (!is_own_process() || Unseen::is_on()) return;
    detail::reporting_errors([] { Session::Locked{}->await_dump(patience_at_end); });
  }
};
[[gnu::constructor]] void watch_main_thread() noexcept { thread_local const BeforeStatics watch; }

/// This runs before the runtime and the driver shut down, since it was registered after they were.
void finish_process() noexcept {
  if (!is_own_process() || Unseen::is_on()) return;
  detail::reporting_errors([] {
    const Session::Locked session;
    if (std::exchange(session->has_finished_, true)) return;
    for (const auto& [context, heap] : session->heaps_) session->before_end(context, false);
    count(Count::unfinished, -1);
  });
}

/// This runs after the program's own static destructors, which may still free buffers.
[[gnu::destructor]] void report_leaks() noexcept {
  if (!is_own_process() || Unseen::is_on()) return;
  detail::reporting_errors([] { Session::Locked{}->report_leaks_of(nullptr); });
}

Session::Session() : core_dump_(detail::str_cat(report_folder(), "/core.", getpid())) {
  // NOCK_MEMCHECK is meant for the program's nock, and not for this library's copy.
  memcheck::set_mode(memcheck::Mode::off);
  Driver::get();
  prepare_launches();
  count(Count::unfinished);
  struct sigaction action{};
  action.sa_handler = on_abort;
  if (std::atexit(finish_process) != 0 ||
      sigaction(SIGABRT, &action, &earlier_abort_handler) != 0 ||
      pthread_atfork(nullptr, nullptr, [] { was_forked = true; }) != 0) {
    throw std::bad_alloc{};
  }
  started_in = getpid();
}

Session::Locked::Locked() : session_(the_session()), lock_(session_.mutex_) {}

bool Session::has_started() noexcept { return started_in != 0; }
bool Session::is_inherited() noexcept { return was_forked; }

CUcontext Session::current_context() {
  static const auto get_current = NOCK_DRIVER_FUNCTION(cuCtxGetCurrent);
  CUcontext context = nullptr;
  return get_current(&context) == CUDA_SUCCESS ? context : nullptr;
}

Heap* Session::current_heap() {
  CUcontext context = has_finished_ ? nullptr : current_context();
  if (const auto known = heaps_.find(context); known != heaps_.end()) return &known->second;
  CUdevice device = 0;
  if (!context || Driver::get().cuCtxGetDevice(&device) != CUDA_SUCCESS) return nullptr;
  const Heap::Fence fence = [] { return the_session().fence(); };
  return &heaps_.try_emplace(context, context, device, index_, fence).first->second;
}

Heap* Session::heap_of(const Buffer& buffer) {
  for (auto& [context, heap] : heaps_) {
    if (&heap.backend() == buffer.backend && !has_finished_ && !buffer.backend->is_gone())
      return &heap;
  }
  return nullptr;
}

BufferPtr Session::near(Word address) const {
  const auto after = index_.upper_bound(address);
  if (after == index_.begin()) return nullptr;
  const auto& [first, buffer] = *std::prev(after);
  const Word reach =
      buffer->request.bytes + buffer->after + (buffer->is_guarded() ? guard_bytes : 0);
  return address - first < reach ? buffer : nullptr;
}

std::optional<std::vector<detail::EventPtr>> Session::fence() {
  const detail::CollectionPermit permit;
  if (!permit) return std::nullopt;
  // Any context's kernels may use a buffer.
  std::vector<detail::EventPtr> events;
  for (const auto& [context, heap] : heaps_) {
    if (!heap.backend().is_gone())
      events.push_back(detail::RecordedEvent::record_all(heap.backend()));
  }
  return events;
}

bool Session::trim() {
  bool had_any = false;
  for (auto& [context, heap] : heaps_) {
    if (heap.freed_bytes() == 0 || heap.backend().is_gone() || has_finished_) continue;
    heap.trim();
    had_any = true;
  }
  return had_any;
}

void Session::await_kernels(Heap& heap, std::chrono::seconds patience) const {
  // One of this library's own calls may have been the first to meet a fault.
  heap.backend().require_alive();
  const detail::CollectionPermit permit;
  if (!permit) return;
  synchronize(detail::RecordedEvent::record_all(heap.backend()), "the program's last kernels",
              patience);
  if (std::exchange(heap.awaited_launches, launches.position()) == launches.position()) return;
  // With core dumps on, a kernel whose last store faults seems to succeed, and the dump starts
  // later. The GPU runs no further kernel meanwhile, so the probe waits for the driver's abort.
  if (!dumps_core_) return;
  const CrashWatch watch{launches.suspects(true)};
  heap.run_probe();
}

void Session::await_dump(std::chrono::seconds patience) {
  if (!dumps_core_ || has_finished_) return;
  for (auto& [context, heap] : heaps_) {
    try {
      await_kernels(heap, patience);
    } catch (const Timeout&) {  // NOLINT(bugprone-empty-catch): the kernel may be meant to run on.
    } catch (const DeviceLost& error) {
      report_unawaited(error);
    }
  }
}

void Session::before_end(CUcontext context, bool is_certain) {
  const auto found = heaps_.find(context);
  if (found == heaps_.end()) return;
  Heap& heap = found->second;
  try {
    await_kernels(heap, patience_at_end);
    heap.inspect_all();
  } catch (const DeviceLost& error) {
    report_unawaited(error);
  } catch (const Timeout& error) {
    warn("the last check was cut short", error.what());
  }
  if (!is_certain) return;
  report_leaks_of(&heap.backend());
  heap.clear();
  launches.passed(context, std::nullopt, launches.position());
  heaps_.erase(found);
}

void Session::after_end() {
  for (auto entry = heaps_.begin(); entry != heaps_.end();) {
    Heap& heap = entry->second;
    try {
      heap.backend().probe();
      ++entry;
    } catch (const DeviceLost& error) {
      report_unawaited(error);
      report_leaks_of(&heap.backend());
      heap.clear();
      entry = heaps_.erase(entry);
    }
  }
}

void Session::report_device_fault(CUresult error, const std::string& when, detail::CallSite place) {
  if (!is_device_fault(error) || std::exchange(has_device_fault_, true)) return;
  report({.what = describe(error),
          .detail = when,
          .kind = Finding::Kind::device_fault,
          .place = std::move(place),
          .suspects = launches.suspects()});
}

void Session::report_unawaited(const DeviceLost& error) {
  report_device_fault(static_cast<CUresult>(error.vendor_code()),
                      "the program never waited for it");
}

void Session::report_leaks_of(const detail::Backend* backend) const {
  // After a fault nothing can be freed, and a library's handles are its own affair.
  if (!detail::is_switched_on("NOCK_RUN_LEAKS") || has_device_fault_) return;
  for (const auto& [address, buffer] : index_) {
    if (!buffer->is_freed() && !buffer->is_librarys && (!backend || buffer->backend == backend))
      report({.what = "leak", .subject = buffer->subject()});
  }
}

bool is_device_fault(CUresult result) noexcept {
  return detail::cuda::is_fatal(result) && result != CUDA_ERROR_DEINITIALIZED &&
         result != CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

std::string describe(CUresult result) {
  static const Driver names = [] {
    Driver driver{};
    driver.cuGetErrorName = NOCK_DRIVER_FUNCTION(cuGetErrorName);
    driver.cuGetErrorString = NOCK_DRIVER_FUNCTION(cuGetErrorString);
    return driver;
  }();
  return names.describe(result);
}

}  // namespace nock::run

/// Python's multiprocessing ends its children this way, which skips the handlers of `exit`.
extern "C" [[gnu::visibility("default")]] void _exit(int status) {
  nock::run::finish_process();
  nock::run::report_leaks();
  for (;;) syscall(SYS_exit_group, status);
}
extern "C" [[gnu::visibility("default")]] void _Exit(int status) noexcept { _exit(status); }
