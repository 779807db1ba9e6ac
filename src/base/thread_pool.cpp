#include "base/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <system_error>
#include <thread>

#include "base/clock.hpp"
#include "base/cpu_budget.hpp"
#include "base/job.hpp"
#include "base/process.hpp"
#include "base/strings.hpp"
#include "nock/error.hpp"
#include "nock/memory.hpp"

namespace nock::detail {

class ThreadPool;

/// Where workers find a job. `visitors` counts those that may still hold a pointer to it.
struct alignas(64) JobSlot {
  std::atomic<Job*> job = nullptr;
  std::atomic<int> visitors = 0;
  std::atomic<bool> taken = false;
  ThreadPool* pool = nullptr;
};

namespace {

constexpr int max_threads = 256;
/// More threads than this add nothing on PCIe 5 x16.
constexpr int default_threads = 12;
/// Waking a thread takes 50 to 150 us, so an idle worker spins this long, which bridges the gaps in
/// a pipeline.
constexpr std::chrono::microseconds linger{300};
/// After this long, a spinning worker yields its core to any thread that wants it, such as a
/// decoder.
constexpr std::chrono::microseconds yield_after{20};

}  // namespace

class ThreadPool {
 public:
  ThreadPool() {
    for (JobSlot& slot : slots_) slot.pool = this;
  }

  /// Starts threads until there are `workers` of them. Any threads beyond that number sleep.
  void resize(int workers) {
    if (workers == wanted_) return;
    const Lock lock{mutex_};
    wanted_ = workers;
    resized_.notify_all();
    try {
      for (; started_ < workers; ++started_)
        std::thread{&ThreadPool::work, this, started_}.detach();
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // The system allows no more threads. Jobs are still correct, since their owners work too.
    }
  }

  [[nodiscard]] bool is_idle() const noexcept {
    return std::ranges::none_of(slots_, [](const JobSlot& slot) { return slot.taken.load(); });
  }

  JobSlot* submit(Job& job) noexcept {
    for (JobSlot& slot : slots_) {
      if (slot.taken.exchange(true)) continue;
      slot.job = &job;
      return &slot;
    }
    return nullptr;
  }

  void wake() noexcept {
    ++epoch_;
    if (sleepers_ == 0) return;
    // The first worker to wake pays for waking the rest, so that the job's owner need not.
    const Lock lock{mutex_};
    wakeup_.notify_one();
  }

 private:
  [[noreturn]] void work(int index) noexcept {
    static_cast<void>(pthread_setname_np(pthread_self(), "nock-copy"));
    for (;;) {
      if (index >= wanted_) {
        std::unique_lock lock{mutex_};
        resized_.wait(lock, [&] { return index < wanted_; });
      }
      const auto seen = epoch_.load();
      if (!serve_each_job() && !spin_until_after(seen)) sleep_until_after(seen);
    }
  }

  bool serve_each_job() noexcept {
    bool served = false;
    for (JobSlot& slot : slots_) {
      if (!slot.job) continue;
      ++slot.visitors;
      if (Job* job = slot.job) {
        while (job->help()) served = true;
      }
      --slot.visitors;
    }
    return served;
  }

  [[nodiscard]] bool spin_until_after(std::uint64_t seen) const noexcept {
    const auto start = Clock::now();
    while (epoch_ == seen) {
      const auto waited = Clock::now() - start;
      if (waited > linger) return false;
      if (waited < yield_after) {
        cpu_relax();
      } else {
        std::this_thread::yield();
      }
    }
    return true;
  }

  void sleep_until_after(std::uint64_t seen) noexcept {
    std::unique_lock lock{mutex_};
    ++sleepers_;
    wakeup_.wait(lock, [&] { return epoch_ != seen; });
    --sleepers_;
    lock.unlock();
    wakeup_.notify_all();
  }

  std::array<JobSlot, 8> slots_;
  alignas(64) std::atomic<std::uint64_t> epoch_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<int> wanted_ = 0;
  int started_ = 0;
  std::mutex mutex_;
  std::condition_variable wakeup_;
  std::condition_variable resized_;
};

namespace {

class ThreadPoolConfig {
 public:
  void set_threads(int threads) noexcept { chosen_threads_ = threads; }

  /// Returns the thread pool, and how many threads may work on a job.
  std::pair<ThreadPool*, int> pool() {
    const int chosen = chosen_threads_;
    const Lock lock{mutex_};
    // A forked child inherits no threads, and the pool may be locked, so it starts a new pool.
    if (!pool_ || generation_ != fork_generation()) {
      const double automatic =
          positive_setting("NOCK_THREADS").value_or(std::min(usable_cpus(), default_threads));
      automatic_threads_ = static_cast<int>(std::clamp<double>(automatic, 1, max_threads));
      pool_ = new ThreadPool;
      generation_ = fork_generation();
    }
    return {pool_, chosen > 0 ? chosen : automatic_threads_};
  }

 private:
  ForkSafeMutex mutex_;
  ThreadPool* pool_ = nullptr;
  std::uint32_t generation_ = 0;
  int automatic_threads_ = 1;
  std::atomic<int> chosen_threads_ = 0;
};

}  // namespace

int job_threads() { return immortal<ThreadPoolConfig>().pool().second; }

JobSlot* submit(Job& job, int most_threads) {
  const auto [pool, threads] = immortal<ThreadPoolConfig>().pool();
  // One job's limit must not slow down another that is running.
  const int workers = (pool->is_idle() ? std::min(threads, most_threads) : threads) - 1;
  pool->resize(workers);
  return workers > 0 ? pool->submit(job) : nullptr;
}

void wake_workers(JobSlot& slot) noexcept { slot.pool->wake(); }

void withdraw(JobSlot& slot) noexcept {
  slot.job = nullptr;
  while (slot.visitors != 0) std::this_thread::yield();
  slot.taken = false;
}

}  // namespace nock::detail

void nock::set_copy_threads(int threads) {
  if (threads < 0 || threads > detail::max_threads) {
    throw InvalidArgument{detail::str_cat("the number of copy threads must be from 0 to ",
                                          detail::max_threads, ", not ", threads)};
  }
  detail::immortal<detail::ThreadPoolConfig>().set_threads(threads);
}
