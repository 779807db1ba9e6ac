#pragma once

#include <span>

#include "array/device_array.hpp"
#include "nock/options.hpp"
#include "transfer/plan/plan.hpp"
#include "transfer/route.hpp"

namespace nock::detail {

/// Lets a transfer that is one of a steady series wait for its memory, and account for it.
struct MemoryLimiter {
  /// Before any is allocated.
  std::function<void(int64_t bytes)> await_room;
  std::function<void(Block&)> claim;
};

/// Says how a copy is to be made, whatever its route.
struct CopyRequest {
  StreamRef stream = {};
  Release release = Release::context;
  PlanOptions plan = {};
  const MemoryLimiter* limiter = nullptr;
  /// In place of the pool, and of checked mode.
  std::function<BlockPtr(int64_t bytes)> allocate = {};
};

struct CopyResult {
  std::shared_ptr<DeviceArray> data;
  /// Which columns were widened, in words.
  std::string widened;
  /// The host reshaped some of the data, since the device has no kernels.
  bool needed_host = false;
};

/// Joins and copies `chunks`, whose type is `field`, by the route that was chosen for them.
CopyResult transfer(const FieldPtr& field, std::span<const DeviceArray* const> chunks,
                    const CopyRoute& route, const CopyRequest& request = {});

/// Copies one array, for a step whose route no receipt reports.
DeviceArrayPtr copy_to(const ResolvedDevice& to, const DeviceArray& data,
                       const CopyRequest& request = {});
/// Joins chunks on the CPU, for such a step. Without any, it makes an empty array of that type.
DeviceArrayPtr join_on_host(const FieldPtr& field, std::span<const DeviceArray* const> chunks,
                            PlanOptions plan = {});

}  // namespace nock::detail
