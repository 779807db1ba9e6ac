/// Measures how long each of a loader's stages is busy, which shows the one that limits its rate.
#pragma once

#include <atomic>

#include "base/clock.hpp"

namespace nock::detail {

/// Adds up the time of some calls. Any thread may use it.
class StageClock {
 public:
  /// Returns the result of `work()`. The time counts even if it throws.
  template <class Work>
  auto time(const Work& work) {
    const Lap lap{*this};
    return work();
  }

  [[nodiscard]] double seconds() const noexcept {
    return std::chrono::duration<double>{Clock::duration{ticks_.load()}}.count();
  }

 private:
  struct Lap {
    ~Lap() { clock.ticks_ += (Clock::now() - start).count(); }

    StageClock& clock;
    Clock::time_point start = Clock::now();
  };

  std::atomic<Clock::rep> ticks_ = 0;
};

/// The times are the host's. They include a stage's waits for memory and for the device, but not
/// its waits for the stages before and after it.
struct StageClocks {
  /// The time to get rows from the source.
  StageClock decode;
  /// The time to copy windows or batches to the device.
  StageClock copy;
  /// The time to encode windows, and to take batches from them.
  StageClock gather;
};

}  // namespace nock::detail
