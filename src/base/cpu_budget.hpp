/// Finds how many CPUs the process may use, which in a container can be fewer than it sees.
#pragma once

#include <optional>
#include <string>

namespace nock::detail {

/// Returns the tightest CPU quota on a cgroup (v1 or v2) or its ancestors, rounded up. `membership`
/// is a file in the format of /proc/self/cgroup, and `mount` is the root of the hierarchies.
std::optional<int> cgroup_cpu_quota(const std::string& membership, const std::string& mount);

/// Returns how many threads can run at once, given the affinity mask and the cgroup quota.
int usable_cpus();

}  // namespace nock::detail
