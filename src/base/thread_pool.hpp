/// The threads that run jobs. They start with the first job, and sleep when there is none.
#pragma once

namespace nock::detail {

class Job;
struct JobSlot;

/// How many threads a job can have, its owner's included.
int job_threads();

/// Null if no worker can take the job, which its owner then runs alone.
JobSlot* submit(Job& job);
/// Call after opening tasks.
void wake_workers(JobSlot& slot) noexcept;
/// Returns once no worker refers to the job.
void withdraw(JobSlot& slot) noexcept;

}  // namespace nock::detail
