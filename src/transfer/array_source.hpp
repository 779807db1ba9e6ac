#pragma once

#include <map>

#include "array/device_array.hpp"
#include "transfer/plan/plan.hpp"

namespace nock::detail {

/// Chunks in one place, as the host sees them. Nothing waits until something is read.
class ArraySource final : public PlanSource {
 public:
  /// `tables_for_device`: a kernel will run the pieces, so their tables must be pinned.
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
  struct Window {
    int64_t offset;
    int64_t bytes;
    const std::byte* on_host;
  };

  std::span<const DeviceArray* const> chunks_;
  ResolvedDevice location_;
  Scratch scratch_;
  std::vector<BlockPtr> fetched_;
  /// By the buffer's address.
  std::map<const std::byte*, Window> prefetched_;
  bool synchronized_ = false;
};

/// The bytes that the rows in view use.
int64_t payload_bytes(const DeviceArray& data);

/// The exact count for one node of `data`. On a device, learning it waits on the host, once.
int64_t null_count(const Array& node, const DeviceArray& data);

}  // namespace nock::detail
