/// `NOCK_LAUNCH` checks a kernel's launch, and the `finish_` functions check its execution.
///
///     NOCK_LAUNCH(scale<float>, {blocks, 256, 0, stream}, values.span(), 2.0F);
///     NOCK_CHECK(nock::finish_stream(stream));
#pragma once

#include <array>
#include <span>

#include "nock/cuda/check.hpp"
#include "nock/stream.hpp"

/// Launches a kernel, and returns a `Status`. It takes the kernel or a `CUfunction`, a
/// `LaunchConfig`, and the kernel's arguments. A bad configuration gives `InvalidArgument`. Any
/// other error says whether it came from this launch or from earlier work.
#define NOCK_LAUNCH_STATUS(...) \
  ::nock::detail::launch({__FILE__, __LINE__}, #__VA_ARGS__, __VA_ARGS__)
/// Launches as `NOCK_LAUNCH_STATUS` does, and throws the error.
#define NOCK_LAUNCH(...) \
  ::nock::detail::launch({__FILE__, __LINE__}, #__VA_ARGS__, __VA_ARGS__).or_throw()

namespace nock {

/// A `cudaStream_t` or a `Stream`. Null means the default stream that the calling file was compiled
/// with: legacy or per-thread.
struct CudaStream {
  // NOLINTBEGIN(*-explicit-constructor, performance-no-int-to-ptr)
// This is a template so that files with different default streams can be linked together.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  template <bool IsPerThread = true>
#else
  template <bool IsPerThread = false>
#endif
  CudaStream(cudaStream_t stream = nullptr) noexcept
      : handle(stream        ? stream
               : IsPerThread ? cudaStreamPerThread
                             : cudaStreamLegacy) {
  }
  CudaStream(const Stream& stream) noexcept : handle(static_cast<cudaStream_t>(stream.native())) {}
  // NOLINTEND(*-explicit-constructor, performance-no-int-to-ptr)

  cudaStream_t handle;
};

/// The grid, the block, the bytes of shared memory and the stream, as between `<<<` and `>>>`.
struct LaunchConfig {
  struct Extent {
    /// An extent that no `dim3` can hold is refused at the launch, rather than truncated.
    // NOLINTBEGIN(*-explicit-constructor)
    template <class Integer>
      requires std::is_integral_v<Integer>
    Extent(Integer count) noexcept : x(static_cast<long long>(count)) {}
    Extent(dim3 all) noexcept : x(all.x), y(all.y), z(all.z) {}
    // NOLINTEND(*-explicit-constructor)

    [[nodiscard]] dim3 dims() const noexcept { return {static_cast<unsigned>(x), y, z}; }

    long long x;
    unsigned y = 1;
    unsigned z = 1;
  };

  struct Bytes {
    template <class Integer>
      requires std::is_integral_v<Integer>
    // NOLINTNEXTLINE(*-explicit-constructor)
    Bytes(Integer bytes) noexcept : count(static_cast<long long>(bytes)) {}

    long long count;
  };

  Extent grid;
  Extent block;
  Bytes shared = 0;
  CudaStream stream = {};
};

/// Blocks the host until the stream's work has run, and returns any fault, or `Timeout`, as a
/// `Status`. In checked mode it also inspects the GPU's buffers. If it succeeds, later faults are
/// not blamed on the launches that it waited for.
NOCK_API Status finish_stream(CudaStream stream, Patience patience = {},
                              SourceLine where = SourceLine::here());
/// Does the same for the work before `event`, but later faults may still be blamed on that work.
NOCK_API Status finish_event(cudaEvent_t event, Patience patience = {},
                             SourceLine where = SourceLine::here());
/// Does what `finish_stream` does, for all work on the calling thread's device. Like
/// `cudaDeviceSynchronize`, this invalidates a graph capture.
NOCK_API Status finish_device(Patience patience = {}, SourceLine where = SourceLine::here());

namespace detail {

struct CudaLaunch {
  SourceLine where;
  /// The text of the macro's arguments, which starts with the kernel.
  const char* text;
  const LaunchConfig& config;
  const void* kernel;
  void** arguments;
  std::span<const std::size_t> sizes;
  CudaResult left_over;
  CudaResult (*start)(const CudaLaunch&);
};

NOCK_API Status run_launch(const CudaLaunch& launch);

template <class... Parameters>
Status launch(SourceLine where, const char* text, void (*kernel)(Parameters...),
              const LaunchConfig& config, std::type_identity_t<Parameters>... arguments) {
  std::array<void*, sizeof...(Parameters)> pointers{static_cast<void*>(&arguments)...};
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  const std::array<std::size_t, sizeof...(Parameters)> sizes{sizeof(Parameters)...};
  const auto start = [](const CudaLaunch& it) {
    return claim(cudaLaunchKernel(it.kernel, it.config.grid.dims(), it.config.block.dims(),
                                  it.arguments, static_cast<std::size_t>(it.config.shared.count),
                                  it.config.stream.handle));
  };
  return run_launch({where, text, config, reinterpret_cast<const void*>(kernel), pointers.data(),
                     sizes, result_of(cudaGetLastError()), start});
}

/// Launches a `CUfunction`. The driver does not know the parameters' types, so the arguments must
/// have exactly those types.
template <class... Arguments>
Status launch(SourceLine where, const char* text, CUfunction kernel, const LaunchConfig& config,
              Arguments... arguments) {
  std::array<void*, sizeof...(Arguments)> pointers{static_cast<void*>(&arguments)...};
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  const std::array<std::size_t, sizeof...(Arguments)> sizes{sizeof(Arguments)...};
  return run_launch({where, text, config, kernel, pointers.data(), sizes, {}, nullptr});
}

}  // namespace detail
}  // namespace nock
