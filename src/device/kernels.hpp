/// The optional backend interface for running nock's kernels on the backend's memory.
#pragma once

#include "device/handles.hpp"
#include "kernels/launch.hpp"

namespace nock::detail {

class Kernels {
 public:
  virtual ~Kernels() = default;

  /// Queues a launch of at least one block. The memory that its arguments point to is pinned or on
  /// the device, and the caller keeps it alive until the kernel has run.
  virtual void launch(const KernelLaunch& launch, StreamHandle stream) = 0;
};

}  // namespace nock::detail
