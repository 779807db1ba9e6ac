/// Remembers recent kernel launches, to name those that may be to blame when a device faults.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "base/process.hpp"
#include "nock/error.hpp"

namespace nock::detail {

/// A vendor's context, as an opaque value.
using ContextKey = const void*;

struct LaunchRecord {
  /// A static string that starts with the kernel's name, and may go on after a comma.
  const char* text = nullptr;
  SourceLine where = {};
  const void* stream = nullptr;
  /// Holds the kernel's arguments that may be addresses, followed by nulls.
  std::array<const void*, 12> addresses = {};
  /// True if the kernel may have overwritten a canary, so it stays a suspect after it has run.
  bool awaits_inspection = false;
};

/// Logs a launch, which stays a suspect until a later checkpoint passes.
void note_launch(ContextKey context, const LaunchRecord& launch) noexcept;

/// Returns how many launches have been logged.
std::uint64_t launches_so_far() noexcept;

/// A point after the launches so far, on one stream or on all streams.
class Checkpoint {
 public:
  /// Makes a checkpoint that covers no launch.
  Checkpoint() = default;
  static Checkpoint on_stream(ContextKey context, const void* stream) noexcept;
  static Checkpoint on_device(ContextKey context) noexcept;

  /// Notes that the work before the checkpoint has run without a fault.
  void passed() const noexcept { clear(false); }
  /// Notes that the work has run without a fault, and that checked memory shows no damage either.
  void passed_inspection() const noexcept { clear(true); }

 private:
  void clear(bool is_inspected) const noexcept;

  ContextKey context_ = nullptr;
  /// The stream is null for a checkpoint on all streams.
  const void* stream_ = nullptr;
  std::uint64_t position_ = 0;
};

/// Returns lines that list the launches since the last checkpoints, or an empty string if there are
/// none. With `is_fatal` it omits those that have finished, since they caused no fatal fault.
std::string suspects(ContextKey context, bool is_fatal = false);

/// Returns the error for a fatal fault. The first such error in a context lists the suspects, and
/// later ones cite it.
DeviceLost explain_loss(ContextKey context, const std::string& message, int vendor_code,
                        SourceLine where);
bool has_reported_loss(ContextKey context) noexcept;
void forget_context(ContextKey context) noexcept;

/// Returns whether `NOCK_SYNC` or `CUDA_LAUNCH_BLOCKING` asks for a wait after each launch.
bool synchronizes_launches() noexcept;

/// Checked mode's hook that describes the buffers at some addresses, as they were at the launch
/// with the given number. Given no addresses, it describes the buffers that were freed last.
struct BufferDescriber : Hook<std::string(std::span<const void* const>, std::uint64_t)> {};

}  // namespace nock::detail
