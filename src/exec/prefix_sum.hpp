/// A prefix sum over a whole array of sizes, on any device that has kernels.
#pragma once

#include "kernels/prefix_sum.hpp"
#include "memory/submission.hpp"

namespace nock::detail {

/// Queues work that replaces each of `count` sizes by the sum of those before it, and writes the
/// sum of all to `total`, unless that is null. So 3, 0, 4 becomes 0, 3, 3, with a total of 7.
///
/// There is at least one size, each from 0 to `too_large`, and no sum grows past `too_large`. It
/// takes one launch for up to 1,024 sizes, and two more for each further factor of 1,024.
void exclusive_sum(Submission& work, int64_t* sizes, int64_t count, int64_t* total = nullptr);

}  // namespace nock::detail
