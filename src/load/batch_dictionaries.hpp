/// Keeps a pass's dictionaries on its device, and attaches them to its batches.
#pragma once

#include "load/loader_state.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {

class BatchDictionaries {
 public:
  BatchDictionaries(std::shared_ptr<const Columns> columns, const ResolvedDevice& location)
      : columns_(std::move(columns)), spec_{location}, resident_(columns_->coded.size()) {}

  /// Uploads the parts that each dictionary lacks of that many. The host waits for them, so that no
  /// batch's event has to cover a dictionary.
  void update(std::span<const std::size_t> parts, const MemoryLimiter& limiter);
  /// Turns an array of `Columns::encoded_type` into one of `Columns::batch_type`.
  void attach(DeviceArray& batch) const;

 private:
  struct Resident {
    std::size_t parts = 0;
    DeviceArrayPtr values;
  };

  std::shared_ptr<const Columns> columns_;
  TargetSpec spec_;
  std::vector<Resident> resident_;
};

/// Joins chunks on the device as exactly `type`, which a stream has declared for them.
ArrayResult join_as(const FieldPtr& type, std::span<const DeviceArrayPtr> chunks,
                    const TargetSpec& spec, const MemoryLimiter* limiter,
                    int threads = all_threads);

}  // namespace nock::detail
