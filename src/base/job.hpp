/// Splits host work into tasks that run on the thread pool.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "base/limits.hpp"

namespace nock::detail {

struct JobSlot;

inline constexpr int all_threads = INT32_MAX;

/// Numbered tasks that the worker threads and the job's owner share. The owner opens tasks as
/// they become possible, which lets it run a pipeline around them.
class Job {
 public:
  /// A task must not throw, block or call a vendor API.
  using Task = std::function<void(int64_t)>;

  /// A job with only a few tasks runs entirely on the owner's thread. `most_threads` counts the
  /// owner too, and lets the other workers sleep.
  Job(int64_t tasks, Task task, int most_threads = all_threads);
  /// Abandons the tasks that have not started, and waits for those that have.
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// Lets the first `count` tasks start.
  void open(int64_t count) noexcept;
  /// Runs one open task, if there is one. Any thread may call this.
  bool help() noexcept;
  /// Returns how many tasks, counted from the first, have all finished.
  int64_t finished() noexcept;

 private:
  Task task_;
  std::vector<std::atomic<bool>> done_;
  int64_t finished_ = 0;
  JobSlot* slot_ = nullptr;
  alignas(64) std::atomic<int64_t> open_ = 0;
  alignas(64) std::atomic<int64_t> next_ = 0;
};

/// Runs the tasks on the thread pool and the calling thread, and returns when all have finished.
void parallel_for(int64_t tasks, Job::Task task);

}  // namespace nock::detail
