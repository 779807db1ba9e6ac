#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace nock::bench {

/// One timed operation. `turn` counts up through the whole process, for rotating the sources.
using Operation = std::function<void(std::size_t turn)>;

/// Registers "work|who", whose time is the median of five or more operations. It aims
/// at a quarter of a second after two untimed operations. `pause` passes, untimed, before each.
inline void measure(const std::string& work, const std::string& who,
                    std::function<Operation()> prepare, std::chrono::milliseconds pause = {}) {
  using Clock = std::chrono::steady_clock;
  const auto body = [prepare = std::move(prepare), pause](benchmark::State& state) {
    static std::size_t turn = 0;
    const Operation operation = prepare();
    operation(turn++);
    operation(turn++);
    std::vector<double> times;
    for ([[maybe_unused]] const auto once : state) {
      const auto deadline = Clock::now() + std::chrono::milliseconds{250};
      while (times.size() < 5 || Clock::now() < deadline) {
        std::this_thread::sleep_for(pause);
        const auto start = Clock::now();
        operation(turn++);
        times.push_back(std::chrono::duration<double, std::micro>{Clock::now() - start}.count());
      }
      std::ranges::sort(times);
      state.SetIterationTime(times[times.size() / 2] / 1e6);
    }
  };
  benchmark::RegisterBenchmark((work + "|" + who).c_str(), body)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

inline int run_all(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}

}  // namespace nock::bench
