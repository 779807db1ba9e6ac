/// Starts a GPU's primary context, which PyTorch, CuPy and JAX share, and tells whether it could.
#pragma once

#include "cuda/driver.hpp"

namespace nock::detail::cuda {

/// A reference to a GPU's primary context. Dropping the last one destroys the context, so a GPU
/// that turns out to be of no use keeps no memory, and is left to other processes.
class PrimaryContext {
 public:
  /// Throws `DeviceUnavailable`, saying why, if the GPU is busy, barred or without kernels.
  explicit PrimaryContext(int ordinal);
  ~PrimaryContext();
  PrimaryContext(const PrimaryContext&) = delete;
  PrimaryContext& operator=(const PrimaryContext&) = delete;

  [[nodiscard]] CUcontext get() const noexcept { return context_; }
  void keep_forever() noexcept { context_ = nullptr; }

 private:
  const Driver& driver_ = Driver::get();
  CUdevice gpu_;
  CUcontext context_ = nullptr;
};

/// Returns whether a backend could start on the GPU. The GPU's attributes usually tell. Where they
/// cannot, it starts a context and ends it again.
bool could_start(int ordinal);

}  // namespace nock::detail::cuda
