/// The worker threads that run jobs. They start with the first job, and sleep when there is none.
#pragma once

namespace nock::detail {

class Job;
struct JobSlot;

/// Returns how many threads can work on a job, including its owner.
int job_threads();

/// Offers the job to the workers. Returns null if none can take it, so its owner works alone.
JobSlot* submit(Job& job, int most_threads);
/// Wakes the workers. Call it after opening tasks.
void wake_workers(JobSlot& slot) noexcept;
/// Takes the job back from the workers, and returns once none of them refers to it.
void withdraw(JobSlot& slot) noexcept;

}  // namespace nock::detail
