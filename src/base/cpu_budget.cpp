#include "base/cpu_budget.hpp"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "base/limits.hpp"

namespace nock::detail {
namespace {

std::optional<int> quota_of(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream{folder + "/cpu.max"} >> quota >> period)) {
    std::ifstream{folder + "/cpu.cfs_quota_us"} >> quota;
    std::ifstream{folder + "/cpu.cfs_period_us"} >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(ceil_div(quota, period));
}

}  // namespace

std::optional<int> cgroup_cpu_quota(const std::string& membership, const std::string& mount) {
  std::optional<int> tightest;
  std::ifstream lines{membership};
  std::string hierarchy;
  std::string controllers;
  std::string path;
  while (std::getline(lines, hierarchy, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string root = unified ? mount : mount + "/cpu";
    for (auto end = path.size(); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      const auto quota = quota_of(root + path);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
    }
  }
  return tightest;
}

int usable_cpus() {
  cpu_set_t allowed;
  const int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : static_cast<int>(std::thread::hardware_concurrency());
  const int quota = cgroup_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup").value_or(cpus);
  return std::max(1, std::min(cpus, quota));
}

}  // namespace nock::detail
