/// Runs a copy: plans it, allocates the output, and moves the bytes along a route.
#pragma once

#include <span>

#include "array/device_array.hpp"
#include "base/job.hpp"
#include "transfer/plan/plan.hpp"
#include "transfer/route.hpp"

namespace nock::detail {

/// Lets a transfer that is one of a steady series wait for its memory, and account for it.
struct MemoryLimiter {
  /// Blocks until there is room for these blocks. It runs before any of them is allocated.
  std::function<void(std::span<const BufferRequest>)> await_room;
  std::function<void(Block&)> charge;
};

/// Says how a copy is to be made, whatever its route.
struct CopyRequest {
  StreamRef stream = {};
  PlanOptions plan = {};
  const MemoryLimiter* limiter = nullptr;
  /// An upload stages its bytes on at most this many threads.
  int most_threads = all_threads;
  /// If set, this allocates the output instead of the pool, and checked mode does not apply.
  std::function<BlockPtr(int64_t bytes)> allocate = {};
};

struct CopyResult {
  std::shared_ptr<DeviceArray> data;
  /// Says in words which columns were widened.
  std::string widened;
  /// Whether the host reshaped some of the data, because the device has no kernels.
  bool needed_host = false;
};

/// Joins and copies `chunks`, whose type is `field`, by the route that was chosen for them.
CopyResult transfer(const FieldPtr& field, std::span<const DeviceArray* const> chunks,
                    const CopyRoute& route, const CopyRequest& request = {});

/// Copies one array, for a step whose route no receipt reports.
DeviceArrayPtr copy_to(const ResolvedDevice& to, const DeviceArray& data,
                       const CopyRequest& request = {});
/// Joins chunks on the CPU, for a step whose route no receipt reports. Without chunks, it makes an
/// empty array of type `field`.
DeviceArrayPtr join_on_host(const FieldPtr& field, std::span<const DeviceArray* const> chunks,
                            PlanOptions plan = {});

}  // namespace nock::detail
