#include "base/job.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "base/cpu_budget.hpp"
#include "base/process.hpp"
#include "nock/memory.hpp"

namespace nock::detail {
namespace {

using namespace std::chrono_literals;

std::size_t threads_used(int allowed, int64_t tasks) {
  set_copy_threads(allowed);
  std::mutex mutex;
  std::set<std::thread::id> seen;
  parallel_for(tasks, [&](int64_t /*task*/) {
    std::this_thread::sleep_for(1ms);
    const Lock lock{mutex};
    seen.insert(std::this_thread::get_id());
  });
  set_copy_threads(0);
  return seen.size();
}

TEST(BaseJob, RunsEachTaskOnce) {
  std::vector<int> runs(10'000);
  parallel_for(std::ssize(runs), [&](int64_t task) { ++runs[task]; });
  EXPECT_EQ(std::ranges::count(runs, 1), 10'000);
}

TEST(BaseJob, StartsNoTaskBeforeItIsOpened) {
  Job job{100, [](int64_t /*task*/) {}};
  job.open(10);
  while (job.finished() < 10) job.help();
  std::this_thread::sleep_for(5ms);
  EXPECT_FALSE(job.help());
  EXPECT_EQ(job.finished(), 10);
}

TEST(BaseJob, UsesAsManyThreadsAsItIsAllowed) {
  EXPECT_EQ(threads_used(4, 300), 4);
  EXPECT_EQ(threads_used(2, 100), 2);
  EXPECT_EQ(threads_used(1, 20), 1);
}

TEST(BaseJob, KeepsAFewTasksOnTheCallingThread) { EXPECT_EQ(threads_used(4, 4), 1); }

TEST(BaseJob, IdleWorkersUseNoProcessorTime) {
  threads_used(4, 50);
  std::this_thread::sleep_for(50ms);
  const std::clock_t start = std::clock();
  std::this_thread::sleep_for(200ms);
  EXPECT_LT(std::clock() - start, CLOCKS_PER_SEC / 20);
}

class BaseCgroup : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }
  void write(const std::string& name, const std::string& contents) {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream{root_ / name} << contents;
  }
  std::optional<int> quota() { return cgroup_cpu_quota(root_ / "membership", root_); }

 private:
  std::filesystem::path root_ = testing::TempDir() + "nock-cgroup-" + std::to_string(getpid());
};

TEST_F(BaseCgroup, TheTightestAncestorCountsAndIsRoundedUp) {
  write("membership", "0::/pod/box\n");
  write("pod/box/cpu.max", "max 100000\n");
  EXPECT_EQ(quota(), std::nullopt);
  write("cpu.max", "800000 100000\n");
  write("pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(quota(), 3);
}

TEST_F(BaseCgroup, VersionOneIsReadToo) {
  write("membership", "5:cpuset:/other\n4:cpu,cpuacct:/box\n");
  write("cpu/box/cpu.cfs_quota_us", "200000\n");
  write("cpu/box/cpu.cfs_period_us", "100000\n");
  write("cpu/other/cpu.max", "100000 100000\n");
  EXPECT_EQ(quota(), 2);
}

}  // namespace
}  // namespace nock::detail
