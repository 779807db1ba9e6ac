/// Times operations, and reports their medians through Google Benchmark.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace nock::bench {

/// One timed operation. `turn` counts up through the whole process, for rotating the sources.
using Operation = std::function<void(std::size_t turn)>;

using Clock = std::chrono::steady_clock;

inline double seconds_for(const Operation& operation, std::size_t turn) {
  const auto start = Clock::now();
  operation(turn);
  return std::chrono::duration<double>{Clock::now() - start}.count();
}

inline double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

inline void register_once(const std::string& work, const std::string& who,
                          std::function<double()> seconds) {
  const auto body = [seconds = std::move(seconds)](benchmark::State& state) {
    for ([[maybe_unused]] const auto once : state) state.SetIterationTime(seconds());
  };
  benchmark::RegisterBenchmark((work + "|" + who).c_str(), body)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

/// Registers the benchmark "work|who", whose time is the median of five or more operations. After
/// two untimed operations, it runs for about a quarter of a second. It sleeps for `pause`, untimed,
/// before each timed operation.
inline void measure(const std::string& work, const std::string& who,
                    std::function<Operation()> prepare, std::chrono::milliseconds pause = {}) {
  register_once(work, who, [prepare = std::move(prepare), pause] {
    static std::size_t turn = 0;
    const Operation operation = prepare();
    operation(turn++);
    operation(turn++);
    std::vector<double> times;
    const auto deadline = Clock::now() + std::chrono::milliseconds{250};
    while (times.size() < 5 || Clock::now() < deadline) {
      std::this_thread::sleep_for(pause);
      times.push_back(seconds_for(operation, turn++));
    }
    return median(times);
  });
}

/// Registers two benchmarks whose operations take turns, for when they differ by less than the
/// host's speed drifts.
inline void measure_in_turns(const std::string& work, const std::array<std::string, 2>& who,
                             const std::array<std::function<Operation()>, 2>& prepare) {
  const auto times = std::make_shared<std::array<std::vector<double>, 2>>();
  for (std::size_t side = 0; side < 2; ++side) {
    register_once(work, who[side], [=] {
      const std::array operations{prepare[0](), prepare[1]()};
      for (std::size_t turn = 0; (*times)[1].size() < 200; ++turn) {
        (*times)[turn % 2].push_back(seconds_for(operations[turn % 2], turn));
      }
      return median((*times)[side]);
    });
  }
}

inline int run_all(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}

}  // namespace nock::bench
