#pragma once

#include <span>

#include "array/device_array.hpp"
#include "nock/options.hpp"
#include "transfer/plan/plan.hpp"

namespace nock::detail {

/// Lets a transfer that is one of a steady series wait for its memory, and account for it.
struct MemoryLimiter {
  /// Before any is allocated.
  std::function<void(int64_t bytes)> await_room;
  std::function<void(Block&)> claim;
};

struct CopyRequest {
  ResolvedDevice to;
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

/// Why data cannot go straight from one device's memory to another's, in words; empty if it can.
std::string why_not_peers(const ResolvedDevice& from, const ResolvedDevice& to);

/// Joins and copies `chunks`, of which there may be none, whose type is `field`.
CopyResult transfer(const FieldPtr& field, std::span<const DeviceArray* const> chunks,
                    const CopyRequest& request);

}  // namespace nock::detail
