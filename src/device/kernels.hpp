#pragma once

#include "device/handles.hpp"
#include "kernels/check.hpp"
#include "kernels/copy.hpp"
#include "kernels/tensor_work.hpp"

namespace nock::detail {

/// What a backend can compute where its memory lies.
class Kernels {
 public:
  virtual ~Kernels() = default;

  /// Writes each piece at `out + at`. The table is pinned, and outlives the work.
  virtual void run_copy_ops(const CopyOp* table, int64_t count, std::byte* out,
                            StreamHandle stream) = 0;
  /// Writes one finding for each rule. Both tables are pinned.
  virtual void run_checks(const Check* table, int64_t count, CheckResult* out,
                          StreamHandle stream) = 0;
  /// It has at least one block.
  virtual void run(const TensorWork& work, StreamHandle stream) = 0;
};

}  // namespace nock::detail
