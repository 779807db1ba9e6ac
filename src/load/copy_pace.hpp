/// Chooses how many threads a loader's uploads use.
#pragma once

#include <algorithm>
#include <cmath>

#include "base/clock.hpp"
#include "base/job.hpp"
#include "base/thread_pool.hpp"

namespace nock::detail {

/// Many threads copy a byte for more CPU time than a few do, and take that time from decoding. So a
/// series of uploads gets as many as keep it busy about half of the time.
class CopyPace {
 public:
  /// Without prefetching, the consumer waits for each upload, so it gets all threads.
  explicit CopyPace(int prefetch) noexcept : is_paced_(prefetch > 0) {}

  /// Returns the result of `upload(threads)`.
  template <class Upload>
  auto run(const Upload& upload) {
    const auto now = Clock::now();
    if (is_paced_ && start_ < end_) {
      const double busy = std::chrono::duration<double>{end_ - start_} / (now - start_);
      const double had = std::min(threads_, job_threads());
      threads_ = std::max(2, static_cast<int>(std::ceil(2 * busy * had)));
    }
    start_ = now;
    auto result = upload(threads_);
    end_ = Clock::now();
    return result;
  }

 private:
  bool is_paced_;
  int threads_ = all_threads;
  Clock::time_point start_;
  Clock::time_point end_;
};

}  // namespace nock::detail
