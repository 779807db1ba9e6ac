/// This header generates Arrow arrays from a seed, for the property tests and the fuzzer.
#pragma once

#include <random>

#include "support/host_array.hpp"

namespace nock::test {

/// The arrays are valid, of every layout, and as awkward as the specification allows: sliced at
/// each level, with gaps, shared and scattered values, and garbage in the slots of nulls.
class RandomArrays {
 public:
  explicit RandomArrays(unsigned seed) : engine_(seed) {}

  /// Returns an array without rows or buffers.
  HostArray type(int depth = 3);
  HostArray array(const HostArray& type, int64_t length);
  /// Returns a number from `low` to `high`, both included.
  int64_t between(int64_t low, int64_t high);

 private:
  std::string text();
  std::vector<int64_t> rising(int64_t count, int64_t least_step, int64_t most_step);
  void fill(HostArray& out, const std::vector<bool>& valid);
  void fill_views(HostArray& out, const std::vector<bool>& valid);
  void fill_nested(HostArray& out, int64_t rows);
  void fill_union(HostArray& out, int64_t rows);

  std::mt19937 engine_;
};

}  // namespace nock::test
