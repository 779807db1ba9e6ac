/// Remembers which kernels were launched with which buffers, to name them when something breaks.
#pragma once

#include <cuda.h>

#include <deque>
#include <unordered_map>

#include "buffer.hpp"
#include "call.hpp"

namespace nock::run {

/// The arguments of one of the driver's launch functions.
struct LaunchArguments {
  static LaunchArguments of(const Call& call) noexcept;

  /// This is null for a graph, and may really be a `CUkernel`.
  CUfunction function = nullptr;
  CUstream stream = nullptr;
  void** parameters = nullptr;
  void** extra = nullptr;
};

/// The caller holds the session's lock.
class Launches {
 public:
  /// A word of a kernel's parameters that may be an address.
  struct Candidate {
    Word address;
    /// A large parameter often has unused members, which hold whatever was on the stack.
    bool is_in_large_struct;
  };

  std::string name_of(const LaunchArguments& launch) { return *kernel_of(launch.function).name; }
  std::vector<Candidate> candidates(const LaunchArguments& launch);
  void add(CUcontext context, const LaunchArguments& launch, const std::vector<BufferPtr>& given);

  /// Returns the number of launches so far, which is the position after them.
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }
  /// Clears the launches before `position` of suspicion: a stream's, or else the context's.
  void passed(CUcontext context, std::optional<CUstream> stream, std::uint64_t position);
  /// Returns the kernels that may not have finished, newest first. The result refers to this log.
  /// A core dump may come after its kernel has passed, so `is_for_dump` adds the latest that did.
  [[nodiscard]] std::vector<Suspect> suspects(bool is_for_dump = false) const;

  /// Call this when code is unloaded, since a handle may then come to name another kernel.
  void forget_kernels() noexcept { kernels_.clear(); }

 private:
  struct Kernel {
    std::shared_ptr<const std::string> name;
    /// The offset and the size of each parameter. A driver before CUDA 12.4 does not say.
    std::vector<std::pair<std::size_t, std::size_t>> parameters;
  };
  struct Launch {
    std::uint64_t position;
    CUcontext context;
    CUstream stream;
    std::shared_ptr<const std::string> kernel;
    /// Each buffer, and whether it had been freed by then.
    std::vector<std::pair<BufferPtr, bool>> given;
  };

  const Kernel& kernel_of(CUfunction function);

  std::unordered_map<CUfunction, Kernel> kernels_;
  std::deque<Launch> recent_;
  std::optional<Launch> latest_passed_;
  std::uint64_t position_ = 0;
};

/// Looks up the driver's functions for kernels. That takes the dynamic loader's lock, so it must
/// come before the session's.
void prepare_launches();

}  // namespace nock::run
