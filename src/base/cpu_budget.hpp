#pragma once

#include <optional>
#include <string>

namespace nock::detail {

/// The tightest CPU quota on a cgroup (v1 or v2) or its ancestors, rounded up. `membership` is a
/// file in the format of /proc/self/cgroup, and `mount` the root of the hierarchies.
std::optional<int> cgroup_cpu_quota(const std::string& membership, const std::string& mount);

/// How many threads can run at once, given the affinity mask and the quota.
int usable_cpus();

}  // namespace nock::detail
