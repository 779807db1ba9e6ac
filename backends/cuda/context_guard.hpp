/// Driver calls in `CudaBackend` use the context guard and the handle casts defined here.
#pragma once

#include "cuda/cuda_backend.hpp"
#include "telemetry/error_handler.hpp"

namespace nock::detail::cuda {

inline CUdeviceptr as_device(const void* address) noexcept {
  return reinterpret_cast<CUdeviceptr>(address);
}
inline std::byte* as_bytes(CUdeviceptr address) noexcept {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}
inline CUstream as_stream(StreamHandle stream) noexcept { return static_cast<CUstream>(stream); }
inline CUevent as_event(EventHandle event) noexcept { return static_cast<CUevent>(event); }

/// Makes the backend's context current, and relaxes the capture mode, without which a query or an
/// allocation would invalidate another stream's graph capture. The destructor restores both.
class CudaBackend::ContextGuard {
 public:
  explicit ContextGuard(CudaBackend& backend) : backend_(backend) {
    const Driver& driver = backend.driver_;
    backend.probe();
    CUcontext current = nullptr;
    backend.check(driver.cuCtxGetCurrent(&current), "cuCtxGetCurrent");
    backend.check(driver.cuThreadExchangeStreamCaptureMode(&mode_), "relaxing the capture mode");
    if (current == backend.context_) return;
    const CUresult result = driver.cuCtxPushCurrent(backend.context_);
    pushed_ = result == CUDA_SUCCESS;
    if (!pushed_) restore();
    backend.check(result, "cuCtxPushCurrent");
  }
  ~ContextGuard() { restore(); }
  ContextGuard(const ContextGuard&) = delete;
  ContextGuard& operator=(const ContextGuard&) = delete;

 private:
  void restore() noexcept {
    const Driver& driver = backend_.driver_;
    CUcontext popped = nullptr;
    const CUresult pop = pushed_ ? driver.cuCtxPopCurrent(&popped) : CUDA_SUCCESS;
    const CUresult exchange = driver.cuThreadExchangeStreamCaptureMode(&mode_);
    if (backend_.is_gone()) return;
    reporting_errors([&] {
      backend_.check(pop, "cuCtxPopCurrent");
      backend_.check(exchange, "restoring the capture mode");
    });
  }

  CudaBackend& backend_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool pushed_ = false;
};

}  // namespace nock::detail::cuda
