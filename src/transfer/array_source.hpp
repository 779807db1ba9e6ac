/// Lets the host read the offsets and bitmaps of arrays, wherever they lie.
#pragma once

#include <map>

#include "array/device_array.hpp"
#include "transfer/plan/plan.hpp"

namespace nock::detail {

/// The `PlanSource` for chunks in one location. It waits for them only when something is read.
class ArraySource final : public PlanSource {
 public:
  /// Set `tables_for_device` if a kernel will run the copy operations, whose tables must then be
  /// pinned.
  ArraySource(std::span<const DeviceArray* const> chunks, const ResolvedDevice& location,
              bool tables_for_device);

  [[nodiscard]] bool is_pageable() const noexcept override { return location_.is_cpu(); }
  const std::byte* read(const Buffer& buffer, int64_t offset, int64_t bytes) override;
  void prefetch(const Buffer& buffer, int64_t offset, int64_t bytes) override;
  Array on_host(const Field& field, const Array& array) override;
  Scratch& scratch() override { return scratch_; }

  /// Blocks the host until every chunk is ready.
  void synchronize(HostWait& wait);

 private:
  struct FetchedRange {
    int64_t offset;
    int64_t bytes;
    const std::byte* on_host;
  };

  std::span<const DeviceArray* const> chunks_;
  ResolvedDevice location_;
  Scratch scratch_;
  std::vector<BlockPtr> fetched_;
  /// The prefetched part of each buffer, keyed by the buffer's address.
  std::map<const std::byte*, FetchedRange> prefetched_;
  bool synchronized_ = false;
};

/// Returns how many bytes the rows in view use.
int64_t payload_bytes(const DeviceArray& data);

/// Returns the exact null count of one node of `data`. If the count is unknown and the data is on a
/// device, the host waits for it, once.
int64_t null_count(const Array& node, const DeviceArray& data);

}  // namespace nock::detail
