#include "base/job.hpp"

#include <algorithm>
#include <thread>

#include "base/thread_pool.hpp"

namespace nock::detail {
namespace {

/// Up to this many tasks, handing them to other threads takes longer than running them.
constexpr int64_t few_tasks = 4;

}  // namespace

Job::Job(int64_t tasks, Task task, int most_threads)
    : task_(std::move(task)), done_(static_cast<std::size_t>(tasks)) {
  if (tasks > few_tasks) slot_ = submit(*this, most_threads);
}

Job::~Job() {
  open_ = 0;
  if (slot_) withdraw(*slot_);
}

void Job::open(int64_t count) noexcept {
  count = std::min(count, std::ssize(done_));
  if (count <= open_.load(std::memory_order_relaxed)) return;
  open_ = count;
  if (slot_) wake_workers(*slot_);
}

bool Job::help() noexcept {
  int64_t index = next_.load(std::memory_order_relaxed);
  do {
    if (index >= open_) return false;
  } while (!next_.compare_exchange_weak(index, index + 1, std::memory_order_relaxed));
  task_(index);
  done_[static_cast<std::size_t>(index)].store(true, std::memory_order_release);
  return true;
}

int64_t Job::finished() noexcept {
  while (finished_ < std::ssize(done_) &&
         done_[static_cast<std::size_t>(finished_)].load(std::memory_order_acquire)) {
    ++finished_;
  }
  return finished_;
}

void parallel_for(int64_t tasks, Job::Task task) {
  Job job{tasks, std::move(task)};
  job.open(tasks);
  while (job.finished() < tasks) {
    if (!job.help()) std::this_thread::yield();
  }
}

}  // namespace nock::detail
